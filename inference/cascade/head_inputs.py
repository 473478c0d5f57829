"""From a backbone's outputs to the heads' inputs, for serving and for training alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from core.settings import Settings
from core.verdict import NotADog
from inference.arrays import Floats, softmax, unit
from inference.cascade.heads import Linear
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import Checkpoint
from inference.model_files.folder import Tensors

IMAGENET_DOGS = range(151, 269)
_IMAGENET_CANIDS = slice(151, 276)
# Stored heads rely on the order of both tables.
_IMAGENET_GROUPS: dict[str, Sequence[int]] = {
    NotADog.CAT: range(281, 286),
    NotADog.WOLF_OR_FOX: (269, 270, 271, 272, 274, 275, 277, 278, 279, 280),
    NotADog.TOY: (850, 865),  # teddy bear, toyshop
    "dog": IMAGENET_DOGS,
    "dingo": (273,),  # which is as much dog as wolf
    "animal": (*range(151), 276, *range(286, 398)),
    "thing": (*range(398, 850), *range(851, 865), *range(866, 1000)),
}
TEXT_GROUPS = (
    *(NotADog.CAT, NotADog.WOLF_OR_FOX, NotADog.TOY),
    *("person", "animal", "thing", "dingo", "breed", "single dog", "several subjects"),
)


@dataclass(frozen=True)
class HeadInputs:
    """What the heads read of one backbone, with a row for each picture."""

    features: Floats
    group_scores: dict[str, Floats]
    """The log-probability that a pretrained classifier gives to each group of its classes. It
    has seen far more cats, wolves and toys than our training photos hold."""

    def matrix(self) -> Floats:
        return np.column_stack([self.features, *self.group_scores.values()])

    def columns_of(self, *groups: str) -> NDArray[np.bool_]:
        """Which columns of `matrix` hold the scores of these groups."""
        of_groups = [name in groups for name in self.group_scores]
        return np.concatenate([np.zeros(self.features.shape[1], bool), of_groups])

    @property
    def score_columns(self) -> NDArray[np.bool_]:
        return self.columns_of(*self.group_scores)


@dataclass(frozen=True)
class InputReader(ABC):
    """Makes `HeadInputs`, with a pretrained classifier whose classes are summed in groups."""

    classifier: Linear
    groups: Floats
    """A row for each group, with a 1 for each class in it."""

    GROUP_NAMES: ClassVar[Sequence[str]]
    CAN_RULE_OUT_DOGS: ClassVar[bool]
    """Whether its word that a picture is of a cat, a wolf or a toy outranks the kind head's."""

    @abstractmethod
    def __call__(self, outputs: Floats) -> HeadInputs: ...

    def _group_scores(self, class_scores: Floats) -> dict[str, Floats]:
        shares = np.einsum("nc,gc->ng", softmax(class_scores), self.groups)
        return dict(zip(self.GROUP_NAMES, np.log(shares + 1e-5).T, strict=True))


class ImageNetReader(InputReader):
    """Reads a network that was trained on ImageNet, with the classifier in its checkpoint."""

    GROUP_NAMES = tuple(_IMAGENET_GROUPS)
    CAN_RULE_OUT_DOGS = False

    @classmethod
    def of(cls, backbone: Backbone, settings: Settings) -> ImageNetReader:
        checkpoint = Checkpoint(backbone, settings)
        layer = Linear(checkpoint["classifier.weight"], checkpoint["classifier.bias"])
        groups = [np.isin(np.arange(1000), list(group)) for group in _IMAGENET_GROUPS.values()]
        return cls(layer, np.array(groups, np.float32))

    def __call__(self, outputs: Floats) -> HeadInputs:
        scores = self.classifier(outputs)
        canids = scores[:, _IMAGENET_CANIDS]
        evened = np.sqrt(outputs.clip(0))  # they have long tails
        features = np.hstack([unit(evened), unit(canids - canids.mean(1)[:, None])])
        return HeadInputs(features, self._group_scores(scores))


class TextScoredReader(InputReader):
    """Reads a network that embeds pictures and words alike. Its classes are embedded prompts."""

    GROUP_NAMES = TEXT_GROUPS
    CAN_RULE_OUT_DOGS = True  # the kind head has seen no plush dogs, but the prompts know them

    @classmethod
    def read(cls, part: Tensors) -> TextScoredReader:
        return cls(Linear.read(part), part["groups"].astype(np.float32))

    def tensors(self, name: str) -> Tensors:
        return self.classifier.tensors(name) | {f"{name}.groups": self.groups.astype(np.uint8)}

    def __call__(self, outputs: Floats) -> HeadInputs:
        embeddings = unit(outputs)
        return HeadInputs(embeddings, self._group_scores(self.classifier(embeddings)))
