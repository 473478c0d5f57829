"""Fits a breed head: logistic regression that allows for wrong and for coarse labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from inference.backbones import Floats
from inference.heads import Linear, softmax, unit

FOLDS = 5
# The share of labels taken to be wrong. One that the head finds absurd then stops pulling at it.
LABEL_NOISE = 0.08
# The share of a breed's weights that it is expected to have in common with similar breeds.
KINSHIP = 0.5
DIRECTIONS = 500
STEPS = 20
# Roughly how sharply one photo's loss curves, from which each direction's step size follows.
CURVATURE = 0.01


@dataclass(frozen=True)
class FittedHead:
    head: Linear
    """Scores for breeds that are all equally common."""
    held_out: Floats
    """Each photo's scores from the folds that lacked it."""


def photo_counts(answers: Floats) -> Floats:
    """For each breed, at least 1. A coarse label is shared among its breeds."""
    counts: Floats = (answers / answers.sum(1, keepdims=True)).sum(0).clip(1)
    return counts


def _kinship(inputs: Floats, answers: Floats) -> Floats:
    """The covariance expected of the breeds' weights: those that look alike lend to each other."""
    looks = unit(answers.T @ inputs)
    return (KINSHIP * looks @ looks.T + (1 - KINSHIP) * np.eye(len(looks))).astype(np.float32)


def _descend(inputs: Floats, answers: Floats, given: Floats, decays: Floats) -> Floats:
    """The weights that best add to the `given` scores, with a row for each input."""
    shape = inputs.shape[1], answers.shape[1]
    rows, columns = np.nonzero(answers)
    given = given + np.log(photo_counts(answers))
    coupling = np.linalg.inv(_kinship(inputs[:, :-1], answers))

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weight = flat.reshape(shape).astype(np.float32)
        chances = softmax(inputs @ weight + given)
        labelled = chances[rows, columns]
        right = np.bincount(rows, labelled).astype(np.float32)
        likelihood = right + LABEL_NOISE / shape[1]
        chances *= (right / likelihood)[:, None]
        chances[rows, columns] -= labelled / likelihood[rows]
        pull = decays[:, None] * (weight @ coupling)
        total = -np.log(likelihood).mean() + (pull * weight).sum() / 2
        return float(total), (inputs.T @ chances / len(inputs) + pull).ravel().astype(np.float64)

    options = {"maxiter": STEPS, "maxcor": 5}
    found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options)
    weights: Floats = found.x.reshape(shape).astype(np.float32)
    return weights


def fit_breeds(
    views: Sequence[Floats],
    answers: Floats,
    scales: Floats,
    start: Floats,
    stiffness: float,
    seed: int,
) -> FittedHead:
    """`views` has each photo's inputs as it is, and then as altered. `answers` marks its breeds.

    An input with a larger scale is leaned on more. `stiffness` holds the head near the weights
    in `start`.
    """
    decay = stiffness / len(answers)
    centre = views[0].mean(0)
    centred = np.concatenate(views) - centre
    given = centred @ start.T
    centred *= scales
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    # Evenly curved directions take a few steps where the inputs themselves take hundreds.
    steps = 1 / np.sqrt(CURVATURE * variances[-DIRECTIONS:].clip(0) + decay)
    basis = directions[:, -DIRECTIONS:] * steps
    constant = np.full((len(centred), 1), CURVATURE**-0.5, np.float32)
    inputs = np.hstack([centred @ basis, constant])
    decays = np.append(decay * steps**2, 0).astype(np.float32)

    every_answer = np.concatenate([answers] * len(views))

    def fit(photos: NDArray[np.bool_]) -> Linear:
        rows = np.tile(photos, len(views))
        found = _descend(inputs[rows], every_answer[rows], given[rows], decays)
        weight = start + (basis @ found[:-1]).T * scales
        return Linear(weight, constant[0] * found[-1] - weight @ centre)

    # Photos come in breed order, so dealing them out spreads each breed over the folds.
    deals = np.tile(np.arange(FOLDS), (len(answers) // FOLDS + 1, 1))
    folds = np.random.default_rng(seed).permuted(deals, axis=1).ravel()[: len(answers)]
    held_out = np.empty_like(answers)
    for fold in np.unique(folds):
        held_out[folds == fold] = fit(folds != fold)(views[0][folds == fold])
    return FittedHead(fit(np.ones(len(answers), bool)), held_out)
