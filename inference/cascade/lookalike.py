"""Which breed a face looks like. training/heads/lookalikes.py has the method."""

import numpy as np

from core.breeds import breeds
from core.verdict import Guess
from inference.arrays import Floats, softmax, unit
from inference.cascade.heads import Linear, log_odds
from inference.cascade.ranking import best_guesses
from inference.cascade.scenes import DetectedSubject, Findings
from inference.model_files.folder import ModelFolder

# The log-odds of a face that a person needs: in a portrait, as a scene's main subject, and beside
# another subject. To tell someone that nobody is there is worse than to leave out a bystander.
PORTRAIT_FACE_ODDS, MAIN_FACE_ODDS, FURTHER_FACE_ODDS = -2.0, -0.7, 0.25
# Beside another subject, one whom the photo's top edge cuts is mostly a pair of legs.
CUT_OFF_FACE_ODDS, CUT_OFF_MAX_TOP = 2.0, 0.01


def least_face_odds(person: DetectedSubject, found: Findings) -> float:
    if person is not found.subjects[0]:
        return CUT_OFF_FACE_ODDS if person.box[1] <= CUT_OFF_MAX_TOP else FURTHER_FACE_ODDS
    return MAIN_FACE_ODDS if found.whole.scores.is_scene or person.is_face else PORTRAIT_FACE_ODDS


def face_inputs(outputs: Floats, first_outputs: Floats | None) -> Floats:
    """What the head reads: the face backbone's outputs, and perhaps the first backbone's."""
    return (
        unit(outputs) if first_outputs is None else np.hstack([unit(outputs), unit(first_outputs)])
    )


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
        self.reads_first_backbone = bool(tensors.get("reads_first", False))
        self._face = Linear.read(part) if (part := model.part("face")) else None

    def guesses(self, outputs: Floats, first_outputs: Floats | None, top: int) -> tuple[Guess, ...]:
        """The look-alikes for one face, given the backbones' outputs for it."""
        shares = softmax(self._head(face_inputs(outputs, first_outputs)[None])[0])
        return best_guesses(self._breeds, shares, top)

    def is_face(self, outputs: Floats, least_odds: float) -> bool:
        """Whether it is more than a hand, a leg or a back, so far as the model can tell."""
        return not self._face or bool(log_odds(self._face(unit(outputs[None])))[0] >= least_odds)
