"""Yes-or-no heads that need no photo: each row is a text-scored backbone's reading of a prompt."""

from dataclasses import dataclass

import numpy as np

from inference.arrays import Floats
from inference.cascade.heads import Linear
from inference.model_files.folder import Tensors
from training.heads import texts
from training.heads.features import View
from training.heads.inputs import BOTH, StageInputs

SCALE = 100


@dataclass(frozen=True)
class Question:
    """As many prompts for yes as for no."""

    yes: tuple[str, ...]
    no: tuple[str, ...]
    margin: float = 0
    """The log-odds by which yes must lead."""

    @property
    def prompts(self) -> list[str]:
        return [f"a photo of {words}." for words in (*self.yes, *self.no)]

    def head(self, cosine_weights: Floats) -> Linear:
        bias = np.repeat(np.array([0, self.margin], np.float32), len(self.yes))
        return Linear(SCALE * cosine_weights, bias)


SEVERAL_DOGS = Question(
    ("two dogs", "two dogs together", "several dogs", "two puppies"),
    ("a dog", "one dog", "a single dog", "a puppy"),
)
TURNED_AWAY = Question(
    (
        "a dog seen from behind",
        "the back of a dog's head",
        "a dog walking away from the camera",
        "a dog with its face hidden",
    ),
    ("a dog looking at the camera", "a dog's face", "a dog standing in profile", "a dog sitting"),
    margin=2,
)
CLOSE_UP = Question(
    ("a close-up of a dog", "a portrait of a dog", "a dog filling the frame", "a dog sitting"),
    (
        "a small dog in the distance",
        "a dog far away",
        "a wide view of a room with a dog",
        "a landscape with a dog",
    ),
)
FACE = Question(
    (
        "a person's face",
        "a portrait of a man",
        "a portrait of a woman",
        "a selfie",
        "a child's face",
        "a person facing the camera",
    ),
    (
        "a hand",
        "a person's legs",
        "a person seen from behind",
        "a desk",
        "a torso with no head",
        "feet and shoes",
    ),
)


def prompted_heads(inputs: StageInputs, example: View) -> Tensors:
    """Those that the model's backbones can give. Any `example` shows the inputs' layout."""
    tensors: Tensors = {}
    if inputs.has_texts("second"):
        layout = inputs(BOTH, [example])
        questions = {"several_dogs": SEVERAL_DOGS, "turned_away": TURNED_AWAY, "close_up": CLOSE_UP}
        for name, question in questions.items():
            weights = inputs.text_weights(BOTH, layout, [[prompt] for prompt in question.prompts])
            tensors |= question.head(weights).tensors(f"second_{name}")
    if inputs.has_texts("face"):
        weights = texts.embed(FACE.prompts, inputs.stages["face"], inputs.settings)
        tensors |= FACE.head(weights).tensors("face")
    return tensors
