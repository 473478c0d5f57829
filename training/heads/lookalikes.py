"""Fits the map from a face to the breeds that it resembles.

A breed head applied to a face follows ethnicity, and gives most faces one breed. So faces are
reduced to what stays the same across one person's photos and does not differ between ethnic
groups, and are matched with each breed's average photo in those directions alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, null_space

from inference.arrays import Floats, softmax, unit
from inference.cascade.heads import Linear

SHRINKAGE = 2.0
# Scores are in standard deviations. This makes the first share about a third.
INVERSE_TEMPERATURE = 2.0
BALANCING_STEPS = 200


@dataclass(frozen=True)
class Steadiness:
    """More of either keeps a photo's answer when it is saved again, and a person's less often."""

    directions: int
    resave_weight: float
    """How much the change from saving a photo again counts, against that from another photo."""


def _group_means(rows: Floats, groups: NDArray[np.str_]) -> Floats:
    """For each row, the mean of its group."""
    names, index = np.unique(groups, return_inverse=True)
    return np.stack([rows[groups == name].mean(0) for name in names])[index]


def _steady_directions(
    faces: Floats, people: NDArray[np.str_], resave_changes: Floats, steadiness: Steadiness
) -> Floats:
    """The directions in which people differ most, against how one person's photos differ."""
    changes = (faces - _group_means(faces, people))[people != ""]
    within = np.cov(changes.T) + steadiness.resave_weight * np.cov(resave_changes.T)
    within += SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    directions: Floats = eigh(np.cov(faces[people != ""].T), within)[1][:, -steadiness.directions :]
    return directions


def _balanced_bias(scores: Floats) -> Floats:
    """Offsets with which every breed comes first equally often."""
    bias = -scores.mean(0)
    for _ in range(BALANCING_STEPS):
        shares = softmax(8 * (scores + bias)).mean(0)
        bias -= np.log(shares * len(shares) + 1e-3) / 16
    balanced: Floats = bias
    return balanced


def fit_lookalike(
    faces: Floats,
    resaved: Floats,
    groups: Sequence[str],
    people: Sequence[str],
    prototypes: Floats,
    steadiness: Steadiness,
) -> Linear:
    """Fits the head, given each face's ethnic group and its person. Either may be empty.

    `resaved` holds the first faces again, from their photos saved at another size.
    """
    group_means = _group_means(faces, np.array(groups))
    neutral = null_space(np.unique(group_means, axis=0) - faces.mean(0), rcond=1e-3)
    centred = (faces - group_means) @ neutral
    resave_changes = (faces[: len(resaved)] - resaved) @ neutral
    steady = _steady_directions(centred, np.array(people), resave_changes, steadiness)
    to_traits = neutral @ (steady / (centred @ steady).std(0))

    # Whitened, the breeds spread evenly over the traits instead of crowding into a few.
    left, _, right = np.linalg.svd(
        (prototypes - prototypes.mean(0)) @ to_traits, full_matrices=False
    )
    weight = (unit(left @ right) @ to_traits.T).astype(np.float32)
    return Linear(
        INVERSE_TEMPERATURE * weight, INVERSE_TEMPERATURE * _balanced_bias(faces @ weight.T)
    )
