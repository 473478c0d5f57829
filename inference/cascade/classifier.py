"""What one picture shows: a quick first pass, and a second opinion where that is unsure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from core.settings import Settings
from core.verdict import Kind, NotADog
from inference import threads
from inference.cascade.heads import (
    DOG_ROW,
    HUMAN_ROW,
    NAMED_HINTS,
    OTHER_ROWS,
    Hints,
    Linear,
    head_inputs,
    imagenet_hints,
    scene_odds,
    softmax,
)
from inference.model_files.backbones import SIGLIP, Backbone, Floats
from inference.model_files.folder import ModelFolder, Stage
from inference.runtimes import Runtime

SETTLED_KIND_PROBABILITY = 0.98
# How likely a cat, a wolf or a toy must be to deserve a second opinion, and to be named.
HINT_RECHECK_MIN, HINT_NAME_MIN = 0.1, 0.6

BreedScorer = Callable[[Sequence[Image.Image]], Floats]


@dataclass(frozen=True)
class Scores:
    kinds: dict[Kind, float]
    hints: dict[NotADog, float]
    breeds: Floats
    is_scene: bool

    @property
    def kind(self) -> Kind:
        return max(self.kinds, key=self.kinds.__getitem__)

    @property
    def not_a_dog(self) -> NotADog | None:
        plain = (name for name, probability in self.hints.items() if probability >= HINT_NAME_MIN)
        return next(plain, None) if self.kind is Kind.OTHER else None


def _unless_plainly_no_dog(opinion: Scores) -> Scores:
    """The kind head has seen no plush dogs, but SigLIP's text scores know them."""
    if opinion.kind is not Kind.DOG or max(opinion.hints.values()) < HINT_NAME_MIN:
        return opinion
    return replace(opinion, kinds={kind: float(kind is Kind.OTHER) for kind in Kind})


@dataclass
class ClassifiedCrop:
    image: Image.Image
    features: Floats
    inputs: Floats
    opinion: Scores
    reconsidered: bool = False


class Heads:
    """The heads that share one input. A model may lack the scene head or the breed head."""

    def __init__(self, model: ModelFolder, stage: Stage, settings: Settings) -> None:
        self.backbone = model.stages[stage]
        prefix = "" if stage == "first" else f"{stage}_"
        texts = model.part(f"{prefix}hints")
        self._hints = Hints.read(texts) if texts else imagenet_hints(self.backbone, settings)
        self._kind = Linear.read(model.part(f"{prefix}kind"))
        self._scene, self._breed = (
            Linear.read(part) if (part := model.part(prefix + name)) else None
            for name in ("scene", "breed")
        )

    def inputs(self, features: Floats) -> Floats:
        return head_inputs(self.backbone, features, self._hints)

    def __call__(self, inputs: Floats) -> list[Scores]:
        nothing = np.zeros((len(inputs), 1), np.float32)
        sorts = softmax(self._kind(inputs))
        kinds = np.stack([sorts[:, DOG_ROW], sorts[:, HUMAN_ROW], sorts[:, OTHER_ROWS].sum(1)], 1)
        hints = self._hints.named(inputs)
        breeds = softmax(self._breed(inputs)) if self._breed else nothing
        scenes = scene_odds(self._scene(inputs)) if self._scene else nothing[:, 0]
        return [
            Scores(
                kinds=dict(zip(Kind, kinds[row].tolist(), strict=True)),
                hints=dict(zip(NAMED_HINTS, hints[row].tolist(), strict=True)),
                breeds=breeds[row],
                is_scene=bool(scenes[row] > 0),
            )
            for row in range(len(inputs))
        ]


class TwoPassClassifier:
    def __init__(
        self,
        model: ModelFolder,
        runtimes: dict[Backbone, Runtime],
        settings: Settings,
        network: BreedScorer | None = None,
    ) -> None:
        self._runtimes = runtimes
        self._network = network
        self._first = Heads(model, "first", settings)
        self._second = Heads(model, "second", settings) if "second" in model.stages else None
        self._settled_breed = float(model.tensors.get("breed.settled_from", 0))

    def run(self, backbone: Backbone, images: Sequence[Image.Image]) -> Floats:
        return self._runtimes[backbone](threads.parallel_map(backbone.pixels, images))

    def first_pass(self, images: Sequence[Image.Image]) -> list[ClassifiedCrop]:
        if not images:
            return []
        features = self.run(self._first.backbone, images)
        inputs = self._first.inputs(features)
        looks = [
            ClassifiedCrop(*row)
            for row in zip(images, features, inputs, self._first(inputs), strict=True)
        ]
        self._ask_network(looks)
        return looks

    def _ask_network(self, looks: Sequence[ClassifiedCrop]) -> None:
        """A classic recipe's model has a network of its own in place of breed heads."""
        dogs = [look for look in looks if look.opinion.kind is Kind.DOG]
        if self._network and dogs:
            for dog, scores in zip(dogs, self._network([dog.image for dog in dogs]), strict=True):
                dog.opinion = replace(dog.opinion, breeds=softmax(scores))

    def second_pass(self, looks: Sequence[ClassifiedCrop]) -> None:
        """Revises, in place and at most once, the looks that leave doubt."""
        unsure = [x for x in looks if not x.reconsidered and self._is_unsure(x.opinion)]
        if not self._second or not unsure:
            return
        features = self.run(self._second.backbone, [look.image for look in unsure])
        first = np.stack([look.inputs for look in unsure])
        opinions = self._second(np.hstack([first, self._second.inputs(features)]))
        if self._second.backbone is SIGLIP:
            opinions = [_unless_plainly_no_dog(opinion) for opinion in opinions]
        for look, opinion in zip(unsure, opinions, strict=True):
            look.opinion, look.reconsidered = opinion, True
        self._ask_network(unsure)

    def _is_unsure(self, opinion: Scores) -> bool:
        if opinion.kinds[opinion.kind] < SETTLED_KIND_PROBABILITY:
            return True
        if opinion.kind is Kind.OTHER:
            return HINT_RECHECK_MIN < max(opinion.hints.values()) < HINT_NAME_MIN
        return opinion.kind is Kind.DOG and float(opinion.breeds.max()) < self._settled_breed
