"""From probabilities to named guesses."""

from collections.abc import Sequence

import numpy as np

from core.breeds import Breed
from core.verdict import Guess
from inference.arrays import Floats
from inference.model_files.folder import Label

# The bar for a classic recipe's network, whose probabilities nobody calibrated.
UNCALIBRATED_SURE_PROBABILITY = 0.9


def best_guesses(
    labels: Sequence[Label | Breed], probabilities: Floats, top: int
) -> tuple[Guess, ...]:
    return tuple(
        Guess(id=labels[i].id, name=labels[i].name, probability=float(f"{probabilities[i]:.5g}"))
        for i in np.argsort(-probabilities, kind="stable")[:top]
    )
