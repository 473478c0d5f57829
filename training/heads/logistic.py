"""Logistic regression for the kind and scene heads."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from inference.cascade.heads import Linear
from inference.model_files.backbones import Floats

# Features are unit vectors, and hints are logarithms that span about ten.
HINT_INPUT_SCALE = 0.08


def fit_classifier(
    inputs: Floats, labels: NDArray[np.int_], weights: Floats, inverse_l2: float
) -> Linear:
    """A row for each label in order. There must be at least three."""
    centre = inputs.mean(0)
    is_hint = inputs.min(0) < -1
    scale = np.where(is_hint, HINT_INPUT_SCALE, 1).astype(np.float32)
    model = LogisticRegression(C=inverse_l2, max_iter=300, tol=3e-5)
    model.fit((inputs - centre) * scale, labels, sample_weight=weights / weights.mean())
    weight = (model.coef_ * scale).astype(np.float32)
    return Linear(weight, (model.intercept_ - weight @ centre).astype(np.float32))
