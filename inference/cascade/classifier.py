"""What one picture shows: a quick first pass, and a second pass where that leaves doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from PIL import Image

from core.settings import Settings
from core.verdict import Kind, NotADog
from inference.arrays import Floats, softmax
from inference.cascade.head_inputs import HeadInputs, ImageNetReader, InputReader, TextScoredReader
from inference.cascade.heads import DOG_ROW, HUMAN_ROW, OTHER_ROWS, Linear, scene_odds
from inference.model_files.folder import ModelFolder, Stage
from inference.runtimes import LoadedBackbone

SETTLED_KIND_PROBABILITY = 0.98
# How likely a cat, a wolf or a toy must be to deserve a second pass, and to be named.
NOT_A_DOG_RECHECK_PROBABILITY, NOT_A_DOG_NAME_PROBABILITY = 0.1, 0.6


class BreedScorer(Protocol):
    """A network that takes the place of the breed heads, as a classic recipe's does."""

    @property
    def min_side(self) -> int:
        """The short side that it wants a picture to have."""

    def log_probabilities(self, images: Sequence[Image.Image]) -> Floats:
        """A row for each image, and a column for each of the model's breeds."""


@dataclass(frozen=True)
class Scores:
    """The probabilities that one pass gives a picture."""

    kinds: dict[Kind, float]
    not_dogs: dict[NotADog, float]
    breeds: Floats
    is_scene: bool

    @property
    def kind(self) -> Kind:
        return max(self.kinds, key=self.kinds.__getitem__)

    @property
    def not_a_dog(self) -> NotADog | None:
        named = (name for name, p in self.not_dogs.items() if p >= NOT_A_DOG_NAME_PROBABILITY)
        return next(named, None) if self.kind is Kind.OTHER else None


@dataclass(frozen=True)
class ClassifiedCrop:
    """A whole photo or a part of one, with its latest scores."""

    image: Image.Image
    scores: Scores
    first_outputs: Floats
    """The first backbone's outputs."""
    first_inputs: Floats
    """What the first heads read, which the second heads read too."""
    had_second_pass: bool = False


class _Pass:
    """One backbone and its heads. A model may lack the scene head or the breed head."""

    def __init__(
        self, model: ModelFolder, stage: Stage, backbone: LoadedBackbone, settings: Settings
    ) -> None:
        prefix = "" if stage == "first" else f"{stage}_"
        self.backbone = backbone
        self.reader: InputReader = (
            TextScoredReader.read(model.part(f"{prefix}hints"))
            if backbone.spec.outputs == "text-scored"
            else ImageNetReader.of(backbone.spec, settings)
        )
        self._kind = Linear.read(model.part(f"{prefix}kind"))
        self._scene, self._breed = (
            Linear.read(part) if (part := model.part(prefix + name)) else None
            for name in ("scene", "breed")
        )

    def scores(self, own: HeadInputs, matrix: Floats) -> list[Scores]:
        """Runs the heads on `matrix`, which holds `own` after any earlier pass's inputs."""
        nothing = np.zeros((len(matrix), 1), np.float32)
        sorts = softmax(self._kind(matrix))
        kinds = np.stack([sorts[:, DOG_ROW], sorts[:, HUMAN_ROW], sorts[:, OTHER_ROWS].sum(1)], 1)
        not_dogs = np.exp(np.column_stack([own.group_scores[name] for name in NotADog]))
        if self.reader.CAN_RULE_OUT_DOGS:
            ruled_out = (kinds.argmax(1) == DOG_ROW) & (
                not_dogs.max(1) >= NOT_A_DOG_NAME_PROBABILITY
            )
            kinds[ruled_out] = [kind is Kind.OTHER for kind in Kind]
        breeds = softmax(self._breed(matrix)) if self._breed else nothing
        scenes = scene_odds(self._scene(matrix)) if self._scene else nothing[:, 0]
        return [
            Scores(
                kinds=dict(zip(Kind, kinds[row].tolist(), strict=True)),
                not_dogs=dict(zip(NotADog, not_dogs[row].tolist(), strict=True)),
                breeds=breeds[row],
                is_scene=bool(scenes[row] > 0),
            )
            for row in range(len(matrix))
        ]


class TwoPassClassifier:
    def __init__(
        self,
        model: ModelFolder,
        backbones: Mapping[Stage, LoadedBackbone],
        settings: Settings,
        breed_scorer: BreedScorer | None = None,
    ) -> None:
        second = backbones.get("second")
        self._first = _Pass(model, "first", backbones["first"], settings)
        self._second = _Pass(model, "second", second, settings) if second else None
        self._breed_scorer = breed_scorer
        self._settled_breed_probability = float(model.tensors.get("breed.settled_from", 0))

    def first_pass(self, images: Sequence[Image.Image]) -> list[ClassifiedCrop]:
        if not images:
            return []
        outputs = self._first.backbone(images)
        inputs = self._first.reader(outputs)
        matrix = inputs.matrix()
        scores = self._with_scorers_breeds(images, self._first.scores(inputs, matrix))
        return [ClassifiedCrop(*row) for row in zip(images, scores, outputs, matrix, strict=True)]

    def second_pass(
        self, crops: Sequence[ClassifiedCrop], *, skip_scenes: bool = False
    ) -> list[ClassifiedCrop]:
        """The same crops, with new scores for those in doubt that have had no second pass yet."""
        doubtful = {
            place: crop
            for place, crop in enumerate(crops)
            if not (crop.had_second_pass or (skip_scenes and crop.scores.is_scene))
            and self._is_in_doubt(crop.scores)
        }
        if not (self._second and doubtful):
            return list(crops)
        images = [crop.image for crop in doubtful.values()]
        inputs = self._second.reader(self._second.backbone(images))
        matrix = np.hstack([[crop.first_inputs for crop in doubtful.values()], inputs.matrix()])
        scores = self._with_scorers_breeds(images, self._second.scores(inputs, matrix))
        revised = dict(zip(doubtful, scores, strict=True))
        return [
            replace(crop, scores=revised[place], had_second_pass=True) if place in revised else crop
            for place, crop in enumerate(crops)
        ]

    def _is_in_doubt(self, scores: Scores) -> bool:
        if scores.kinds[scores.kind] < SETTLED_KIND_PROBABILITY:
            return True
        if scores.kind is Kind.OTHER:
            likeliest = max(scores.not_dogs.values())
            return NOT_A_DOG_RECHECK_PROBABILITY < likeliest < NOT_A_DOG_NAME_PROBABILITY
        return (
            scores.kind is Kind.DOG and float(scores.breeds.max()) < self._settled_breed_probability
        )

    def _with_scorers_breeds(
        self, images: Sequence[Image.Image], scores: list[Scores]
    ) -> list[Scores]:
        """The scores with each dog's breeds from the breed scorer, if the model has one."""
        dogs = [place for place, each in enumerate(scores) if each.kind is Kind.DOG]
        if not (self._breed_scorer and dogs):
            return scores
        rows = softmax(self._breed_scorer.log_probabilities([images[place] for place in dogs]))
        breeds = dict(zip(dogs, rows, strict=True))
        return [replace(s, breeds=breeds.get(place, s.breeds)) for place, s in enumerate(scores)]
