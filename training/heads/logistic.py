"""Logistic regression for the kind and scene heads."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from inference.arrays import Floats
from inference.cascade.head_inputs import HeadInputs
from inference.cascade.heads import Linear

# Features are unit vectors, and group scores are logarithms that span about ten.
GROUP_SCORE_SCALE = 0.08
INVERSE_L2 = 10


def fit_classifier(
    inputs: Sequence[HeadInputs], labels: NDArray[np.int_], weights: Floats
) -> Linear:
    """A head on these backbones' inputs, with a row for each of at least three labels."""
    matrix = np.hstack([each.matrix() for each in inputs])
    is_score = np.concatenate([each.score_columns for each in inputs])
    centre = matrix.mean(0)
    scale = np.where(is_score, GROUP_SCORE_SCALE, 1).astype(np.float32)
    model = LogisticRegression(C=INVERSE_L2, max_iter=300, tol=3e-5)
    model.fit((matrix - centre) * scale, labels, sample_weight=weights / weights.mean())
    weight = (model.coef_ * scale).astype(np.float32)
    return Linear(weight, (model.intercept_ - weight @ centre).astype(np.float32))
