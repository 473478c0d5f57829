"""Logistic regression for the heads that do not name breeds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from inference.arrays import Floats
from inference.cascade.head_inputs import HeadInputs
from inference.cascade.heads import Linear

# Features are unit vectors, and group scores are logarithms that span about ten.
GROUP_SCORE_SCALE = 0.08
L2 = 0.1


def fit_classifier(
    inputs: Sequence[HeadInputs], labels: NDArray[np.int_], weights: Floats
) -> Linear:
    """A head on these backbones' inputs, with a row for each of at least three labels."""
    matrix = np.hstack([each.matrix() for each in inputs])
    is_score = np.concatenate([each.score_columns for each in inputs])
    scales = np.where(is_score, GROUP_SCORE_SCALE, 1).astype(np.float32)
    return _fit(matrix, labels, weights, scales)


def fit_yes_or_no(matrix: Floats, is_yes: NDArray[np.bool_], scales: Floats) -> Linear:
    """A head with a row for yes and a row for no."""
    yes = _fit(matrix, is_yes.astype(int), np.ones(len(matrix), np.float32), scales)
    return Linear(np.pad(yes.weight, [(0, 1), (0, 0)]), np.pad(yes.bias, (0, 1)))


def _fit(matrix: Floats, labels: NDArray[np.int_], weights: Floats, scales: Floats) -> Linear:
    centre = matrix.mean(0)
    model = LogisticRegression(alpha=L2, max_iter=300, tol=3e-5)
    model.fit((matrix - centre) * scales, labels, sample_weight=weights / weights.mean())
    weight = (model.coef_ * scales).astype(np.float32)
    return Linear(weight, (model.intercept_ - weight @ centre).astype(np.float32))
