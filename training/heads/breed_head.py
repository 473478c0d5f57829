"""Fits a breed head: logistic regression that allows for wrong and for coarse labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from inference.arrays import Floats, softmax, unit
from inference.cascade.heads import Linear

FOLDS = 5
# The share of labels taken to be wrong. One that the head finds absurd then stops pulling at it.
LABEL_NOISE = 0.08
# The share of a breed's weights that it is expected to have in common with similar breeds.
SHARED_COVARIANCE = 0.5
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


def photo_counts(targets: Floats) -> Floats:
    """Each breed's number of photos, at least 1. A coarse label is shared among its breeds."""
    counts: Floats = (targets / targets.sum(1, keepdims=True)).sum(0).clip(1)
    return counts


def _weight_covariance(inputs: Floats, targets: Floats) -> Floats:
    """The covariance expected of the breeds' weights: those that look alike lend to each other."""
    looks = unit(targets.T @ inputs)
    return (
        SHARED_COVARIANCE * looks @ looks.T + (1 - SHARED_COVARIANCE) * np.eye(len(looks))
    ).astype(np.float32)


def _even_inputs(centred: Floats, decay: float) -> tuple[Floats, Floats, Floats]:
    """A basis, the inputs in it with a constant after them, and the decay of each one's weights.

    Evenly curved directions take a few steps where the inputs themselves take hundreds.
    """
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    steps = 1 / np.sqrt(CURVATURE * variances[-DIRECTIONS:].clip(0) + decay)
    basis = directions[:, -DIRECTIONS:] * steps
    constant = np.full((len(centred), 1), CURVATURE**-0.5, np.float32)
    decays = np.append(decay * steps**2, 0).astype(np.float32)
    return basis, np.hstack([centred @ basis, constant]), decays


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], shape: tuple[int, int]) -> Floats:
    """The weights with the least loss, given the loss and its gradient."""

    def flat_loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        total, gradient = loss(flat.reshape(shape).astype(np.float32))
        return total, gradient.ravel().astype(np.float64)

    options = {"maxiter": STEPS, "maxcor": 5}
    start = np.zeros(shape).ravel()
    found = minimize(flat_loss, start, jac=True, method="L-BFGS-B", options=options)
    weights: Floats = found.x.reshape(shape).astype(np.float32)
    return weights


def _descend(inputs: Floats, targets: Floats, given: Floats, decays: Floats) -> Floats:
    """The weights that best add to the `given` scores, with a row for each input."""
    shape = inputs.shape[1], targets.shape[1]
    rows, columns = np.nonzero(targets)
    given = given + np.log(photo_counts(targets))
    coupling = np.linalg.inv(_weight_covariance(inputs[:, :-1], targets))

    def loss(weight: Floats) -> tuple[float, Floats]:
        probabilities = softmax(inputs @ weight + given)
        labelled = probabilities[rows, columns]
        right = np.bincount(rows, labelled).astype(np.float32)
        likelihood = right + LABEL_NOISE / shape[1]
        probabilities *= (right / likelihood)[:, None]
        probabilities[rows, columns] -= labelled / likelihood[rows]
        pull = decays[:, None] * (weight @ coupling)
        total = -np.log(likelihood).mean() + (pull * weight).sum() / 2
        return float(total), inputs.T @ probabilities / np.float32(len(inputs)) + pull

    return _minimise(loss, shape)


def fit_breeds(
    views: Sequence[Floats],
    targets: Floats,
    scales: Floats,
    start: Floats,
    l2: float,
    seed: int,
) -> FittedHead:
    """Fits a breed head, and scores each photo by the folds that lacked it.

    `views` has the photos' inputs as they are, and then as altered. `targets` marks their breeds.
    An input with a larger scale is leaned on more. `l2` holds the head near the weights in `start`.
    """
    decay = l2 / len(targets)
    centre = views[0].mean(0)
    centred = np.concatenate(views) - centre
    given = centred @ start.T
    centred *= scales
    basis, inputs, decays = _even_inputs(centred, decay)
    all_targets = np.concatenate([targets] * len(views))

    def fit(photos: NDArray[np.bool_]) -> Linear:
        rows = np.tile(photos, len(views))
        found = _descend(inputs[rows], all_targets[rows], given[rows], decays)
        weight = start + (basis @ found[:-1]).T * scales
        return Linear(weight, inputs[0, -1] * found[-1] - weight @ centre)

    # Photos come in breed order, so dealing them out spreads each breed over the folds.
    deals = np.tile(np.arange(FOLDS), (len(targets) // FOLDS + 1, 1))
    folds = np.random.default_rng(seed).permuted(deals, axis=1).ravel()[: len(targets)]
    held_out = np.empty_like(targets)
    for fold in np.unique(folds):
        held_out[folds == fold] = fit(folds != fold)(views[0][folds == fold])
    return FittedHead(fit(np.ones(len(targets), bool)), held_out)


def distil(head: Linear, matrix: Floats, wanted: Floats, scales: Floats, l2: float) -> Linear:
    """The head, moved to give the `wanted` probabilities. `l2` holds it near what it was."""
    centre, given = matrix.mean(0), head(matrix)
    basis, inputs, decays = _even_inputs((matrix - centre) * scales, l2 / len(matrix))
    # The constant decays too, or a breed that no photo shows would fall without end.
    decays[-1] = l2 / len(matrix) / CURVATURE

    def loss(weight: Floats) -> tuple[float, Floats]:
        probabilities = softmax(inputs @ weight + given)
        pull = decays[:, None] * weight
        total = -(wanted * np.log(probabilities + 1e-12)).sum(1).mean() + (pull * weight).sum() / 2
        return float(total), inputs.T @ (probabilities - wanted) / np.float32(len(inputs)) + pull

    found = _minimise(loss, (inputs.shape[1], wanted.shape[1]))
    change = (basis @ found[:-1]).T * scales
    return Linear(head.weight + change, head.bias + inputs[0, -1] * found[-1] - change @ centre)
