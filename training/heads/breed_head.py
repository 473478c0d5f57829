"""Fits a breed head: several linear opinions, blended on photos that none of them has seen.

Each opinion is a shrunk linear discriminant. With some thirty photos a breed it matches logistic
regression, and its closed form makes five folds and a label-cleaning round take seconds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from scipy.optimize import minimize

from inference.backbones import Floats
from inference.heads import Linear, softmax

FOLDS = 5
# The share of labels taken to be wrong, so that those cannot flatten the blend.
LABEL_NOISE = 0.08
# A label that the other folds give this probability keeps half of its weight.
DOUBTED_BELOW = 0.003
BLENDING_PHOTOS = 5000


@dataclass(frozen=True)
class Discriminant:
    columns: slice
    shrinkage: float


@dataclass(frozen=True)
class FittedHead:
    head: Linear
    """Scores for breeds that are all equally common."""
    held_out: Floats
    """Each photo's scores from the folds that lacked it."""
    trust: Floats
    """From 0 to 1, how believable each photo's label is."""


def _discriminants(
    views: Sequence[Floats], targets: Floats, folds: NDArray[np.int_], shrinkage: float
) -> list[Linear]:
    """One without each fold, and last one from all the photos."""
    centre = views[0].mean(0)

    def sums(rows: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
        inputs = np.concatenate([view[rows] for view in views]) - centre
        shares = np.concatenate([targets[rows]] * len(views))
        weighted = inputs * np.sqrt(shares.sum(1, keepdims=True))
        return shares.sum(0), shares.T @ inputs, weighted.T @ weighted

    def fit(counts: Floats, totals: Floats, products: Floats) -> Linear:
        means = totals / counts.clip(1e-3)[:, None]
        spread = (products - means.T @ totals) / counts.sum().clip(1)
        spread[np.diag_indices_from(spread)] += shrinkage * np.trace(spread) / len(spread) + 1e-6
        weight = solve(spread, means.T, assume_a="pos", check_finite=False).T
        return Linear(weight, -(weight * means).sum(1) / 2 - weight @ centre)

    parts = [sums(folds == fold) for fold in range(FOLDS)]
    whole = [sum(column[1:], column[0]) for column in zip(*parts, strict=True)]
    rests = [[all_ - own for all_, own in zip(whole, part, strict=True)] for part in parts]
    return [fit(*statistics) for statistics in (*rests, whole)]


def _blend(opinions: Sequence[Floats], answers: Floats) -> Floats:
    """The weight of each opinion that makes the labels most likely."""
    step = -(-len(answers) // BLENDING_PHOTOS)
    scores = np.stack([o[::step] - o[::step].mean(1, keepdims=True) for o in opinions])
    scale = scores.std((1, 2)) + 1e-6
    scores /= scale[:, None, None]
    answers = answers[::step]

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        chances = softmax(np.tensordot(weights.astype(np.float32), scores, 1))
        right = (chances * answers).sum(1, keepdims=True)
        likelihood = right + LABEL_NOISE / answers.shape[1]
        slope = np.tensordot(scores, chances * (right - answers) / likelihood, 2) / len(answers)
        # The slight penalty keeps a small, perfectly separated set from infinite confidence.
        penalty = weights / len(answers)
        return -np.log(likelihood).mean() + penalty @ weights / 2, slope + penalty

    start, bounds = np.ones(len(opinions)), [(0.05, None)] * len(opinions)
    found = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 20})
    weights: Floats = (found.x / scale).astype(np.float32)
    return weights


def _fit(
    views: Sequence[Floats],
    answers: Floats,
    folds: NDArray[np.int_],
    discriminants: Sequence[Discriminant],
    trust: Floats,
    ready_made: Linear | None,
) -> FittedHead:
    targets = answers / answers.sum(1, keepdims=True) * trust[:, None]
    heads, opinions = ([ready_made], [ready_made(views[0])]) if ready_made else ([], [])
    for spec in discriminants:
        inputs = [view[:, spec.columns] for view in views]
        *partial, full = _discriminants(inputs, targets, folds, spec.shrinkage)
        scores = np.empty_like(targets)
        for fold, head in enumerate(partial):
            scores[folds == fold] = head(inputs[0][folds == fold])
        weight = np.zeros((len(full.bias), views[0].shape[1]), np.float32)
        weight[:, spec.columns] = full.weight
        heads.append(Linear(weight, full.bias))
        opinions.append(scores)

    blend = _blend(opinions, answers)
    held_out = np.tensordot(blend, opinions, 1)
    believed = (softmax(held_out) * answers).sum(1)
    blended = Linear(
        np.tensordot(blend, [head.weight for head in heads], 1),
        np.tensordot(blend, [head.bias for head in heads], 1),
    )
    return FittedHead(blended, held_out, (believed / (believed + DOUBTED_BELOW)).clip(0.02))


def fit_breeds(
    views: Sequence[Floats],
    answers: Floats,
    discriminants: Sequence[Discriminant],
    seed: int,
    trust: Floats | None = None,
    ready_made: Linear | None = None,
) -> FittedHead:
    """`views` has each photo's inputs as it is, and then as altered. `answers` marks its breeds.

    Where no `trust` is given, a first round finds the labels to distrust.
    """
    # Photos come in breed order, so dealing them out spreads each breed over the folds.
    deals = np.tile(np.arange(FOLDS), (len(answers) // FOLDS + 1, 1))
    folds = np.random.default_rng(seed).permuted(deals, axis=1).ravel()[: len(answers)]
    if trust is None:
        everyone = np.ones(len(answers), np.float32)
        trust = _fit(views[:1], answers, folds, discriminants, everyone, ready_made).trust
    return _fit(views, answers, folds, discriminants, trust, ready_made)
