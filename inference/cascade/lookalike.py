"""Which breed a face looks like. training/heads/lookalikes.py has the method."""

from core.breeds import breeds
from core.verdict import Guess
from inference.arrays import Floats, softmax, unit
from inference.cascade.heads import Linear
from inference.cascade.ranking import best_guesses
from inference.model_files.folder import ModelFolder


class LookAlike:
    def __init__(self, model: ModelFolder) -> None:
        tensors = model.part("lookalike")
        ids = tensors["breeds"].tobytes().decode().split()
        # The catalogue decides, whatever a model folder offers.
        allowed = [
            row for row, id_ in enumerate(ids) if id_ in breeds() and breeds()[id_].lookalike
        ]
        head = Linear.read(tensors)
        self._head = Linear(head.weight[allowed], head.bias[allowed])
        self._breeds = [breeds()[ids[row]] for row in allowed]

    def guesses(self, features: Floats, top: int) -> tuple[Guess, ...]:
        """The look-alikes for one face, given the face backbone's outputs for it."""
        return best_guesses(self._breeds, softmax(self._head(unit(features[None]))[0]), top)
