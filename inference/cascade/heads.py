"""The small trained layers on top of a backbone. Plain NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inference.arrays import Floats
from inference.model_files.folder import Tensors

# A kind head's outputs are dog, human, and then any number of sorts of other.
DOG_ROW, HUMAN_ROW, OTHER_ROWS = 0, 1, slice(2, None)


def log_odds(scores: Floats) -> Floats:
    """The log-odds of yes, from a head with rows for sorts of yes and as many for sorts of no."""
    yes, no = (np.logaddexp.reduce(half, 1) for half in np.hsplit(scores, 2))
    odds: Floats = yes - no
    return odds


def blend(posed: Floats, at_home: Floats, home_probabilities: Floats) -> Floats:
    """Two heads' breed scores, each row by the probability that its photo was taken at home."""
    return posed + home_probabilities[:, None] * (at_home - posed)


@dataclass(frozen=True)
class Linear:
    weight: Floats
    bias: Floats

    @classmethod
    def read(cls, part: Tensors) -> Linear:
        return cls(part["weight"].astype(np.float32), part["bias"].astype(np.float32))

    def tensors(self, name: str) -> Tensors:
        return {f"{name}.weight": self.weight.astype(np.float16), f"{name}.bias": self.bias}

    def __call__(self, inputs: Floats) -> Floats:
        if len(inputs) > 24:
            return inputs @ self.weight.T + self.bias
        # A matrix product would leave BLAS's threads spinning on the cores that the backbones need.
        by_output = np.vecdot(self.weight[:, None], inputs)
        # In rows, later sums round the same way for a picture whatever else is in its batch.
        outputs: Floats = np.ascontiguousarray(by_output.T) + self.bias
        return outputs


@dataclass(frozen=True)
class CrossHead:
    """Its first rows are the crosses in `ids`. The others are rivals, which name nothing."""

    scores: Linear
    ids: Sequence[str]

    @classmethod
    def read(cls, part: Tensors) -> CrossHead:
        return cls(Linear.read(part), part["ids"].tobytes().decode().split())

    def __call__(self, embeddings: Floats) -> list[str | None]:
        best = self.scores(embeddings).argmax(1)
        return [self.ids[row] if row < len(self.ids) else None for row in best]
