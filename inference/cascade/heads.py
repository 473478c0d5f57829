"""The small trained layers on top of a backbone, and what they are fed. Plain NumPy."""

from dataclasses import dataclass

import numpy as np
from safetensors import safe_open

from core.settings import Settings
from core.verdict import NotADog
from inference.model_files.backbones import SIGLIP, Backbone, Floats
from inference.model_files.checkpoints import fetch
from inference.model_files.folder import Tensors

# A kind head's outputs are dog, human, and then any number of sorts of other.
DOG_ROW, HUMAN_ROW, OTHER_ROWS = 0, 1, slice(2, None)

# Every set of hints starts with these groups.
NAMED_HINTS = (NotADog.CAT, NotADog.WOLF_OR_FOX, NotADog.TOY)
IMAGENET_DOGS = range(151, 269)
IMAGENET_GROUPS = (
    range(281, 286),
    (269, 270, 271, 272, 274, 275, 277, 278, 279, 280),
    (850, 865),  # teddy bear, toyshop
    IMAGENET_DOGS,
    (273,),  # the dingo, which is as much dog as wolf
    (*range(151), 276, *range(286, 398)),  # other animals
    (*range(398, 850), *range(851, 865), *range(866, 1000)),  # things
)
IMAGENET_CANIDS = slice(151, 276)


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    shares: Floats = odds / odds.sum(-1, keepdims=True)
    return shares


def scene_odds(scores: Floats) -> Floats:
    """The first half of a scene head's rows are sorts of scene, and the rest sorts of portrait."""
    scenes, portraits = (np.logaddexp.reduce(half, 1) for half in np.hsplit(scores, 2))
    log_odds: Floats = scenes - portraits
    return log_odds


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled


@dataclass(frozen=True)
class Linear:
    weight: Floats
    bias: Floats

    @classmethod
    def read(cls, part: Tensors) -> "Linear":
        return cls(part["weight"].astype(np.float32), part["bias"].astype(np.float32))

    def tensors(self, name: str) -> Tensors:
        return {f"{name}.weight": self.weight.astype(np.float16), f"{name}.bias": self.bias}

    def __call__(self, inputs: Floats) -> Floats:
        if len(inputs) > 256:
            return inputs @ self.weight.T + self.bias
        # BLAS would leave its threads spinning on the cores that the backbones need.
        outputs: Floats = np.einsum("ni,oi->no", inputs, self.weight) + self.bias
        return outputs


@dataclass(frozen=True)
class Hints:
    """The log-probability that a pretrained classifier gives to each group of its classes.

    It has seen far more cats, wolves and toys than our training photos hold.
    """

    classifier: Linear
    groups: Floats

    @classmethod
    def read(cls, part: Tensors) -> "Hints":
        return cls(Linear.read(part), part["groups"].astype(np.float32))

    def tensors(self, name: str) -> Tensors:
        return self.classifier.tensors(name) | {f"{name}.groups": self.groups.astype(np.uint8)}

    def named(self, inputs: Floats) -> Floats:
        """The probability of each of `NAMED_HINTS`, from head inputs that end with these hints."""
        probabilities: Floats = np.exp(inputs[:, -len(self.groups) :][:, : len(NAMED_HINTS)])
        return probabilities

    def of(self, scores: Floats) -> Floats:
        shares = np.einsum("nc,gc->ng", softmax(scores), self.groups)
        hints: Floats = np.log(shares + 1e-5)
        return hints


def imagenet_hints(backbone: Backbone, settings: Settings) -> Hints:
    with safe_open(fetch(backbone.name, settings), "numpy") as file:
        classifier = Linear(*(file.get_tensor(f"classifier.{n}") for n in ("weight", "bias")))
    groups = [np.isin(np.arange(1000), list(group)) for group in IMAGENET_GROUPS]
    return Hints(classifier, np.array(groups, np.float32))


def head_inputs(backbone: Backbone, features: Floats, hints: Hints) -> Floats:
    """A backbone's features, an ImageNet network's score for each canid, and last the hints."""
    if backbone is SIGLIP:
        embeddings = unit(features)
        return np.hstack([embeddings, hints.of(hints.classifier(embeddings))])
    scores = hints.classifier(features)
    canids = scores[:, IMAGENET_CANIDS]
    evened = np.sqrt(features.clip(0))  # they have long tails
    return np.hstack([unit(evened), unit(canids - canids.mean(1)[:, None]), hints.of(scores)])
