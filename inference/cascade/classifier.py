"""What one picture shows: a quick first pass, and slower ones where that leaves doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from PIL import Image

from core.settings import Settings
from core.verdict import Kind, NotADog
from inference.arrays import Floats, sigmoid, softmax, unit
from inference.cascade.boxes import is_wide
from inference.cascade.head_inputs import HeadInputs, ImageNetReader, InputReader, TextScoredReader
from inference.cascade.heads import (
    DOG_ROW,
    HUMAN_ROW,
    OTHER_ROWS,
    CrossHead,
    Linear,
    blend,
    log_odds,
)
from inference.model_files.folder import ModelFolder, Stage, Threshold
from inference.runtimes import LoadedBackbone

SETTLED_KIND_PROBABILITY = 0.98
# How likely a cat, a wolf or a toy must be to deserve a second pass, and to be named.
NOT_A_DOG_RECHECK_PROBABILITY, NOT_A_DOG_NAME_PROBABILITY = 0.1, 0.6
# The log-odds of several dogs from which the detector should look.
SEVERAL_DOGS_RECHECK_ODDS = -1.5
# A third pass seldom overturns a breed that is this many times as likely as the next, and seldom
# makes one sure that is below this probability.
CLEAR_LEAD, NEARLY_SURE_PROBABILITY = 4, 0.8

_YES_OR_NO_HEADS = "scene", "several_dogs", "turned_away", "close_up", "home"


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
    scene_odds: float
    """The log-odds that it shows several subjects or a small one, and needs the detector."""
    several_dogs_odds: float
    is_turned_away: bool
    cross: str | None
    home_probability: float
    """That it is an everyday photo rather than a posed one, and so rarely of a rare breed."""
    is_close_up: bool = False

    @property
    def is_scene(self) -> bool:
        return self.scene_odds > 0 or self.several_dogs_odds > SEVERAL_DOGS_RECHECK_ODDS

    @property
    def kind(self) -> Kind:
        return max(self.kinds, key=self.kinds.__getitem__)

    def reaches(self, threshold: Threshold) -> bool:
        return float(self.breeds.max()) >= threshold.at(self.home_probability)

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
    """One backbone and its heads. A model may lack all but the kind head."""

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
        self._heads = {
            name: Linear.read(part)
            for name in ("breed", "home_breed", *_YES_OR_NO_HEADS)
            if (part := model.part(prefix + name))
        }
        cross = model.part(f"{prefix}cross")
        self._cross = CrossHead.read(cross) if cross else None

    def scores(self, own: HeadInputs, matrix: Floats) -> list[Scores]:
        """Runs the heads on `matrix`, which holds `own` after any earlier pass's inputs."""
        sorts = softmax(self._kind(matrix))
        kinds = np.stack([sorts[:, DOG_ROW], sorts[:, HUMAN_ROW], sorts[:, OTHER_ROWS].sum(1)], 1)
        not_dogs = np.exp(np.column_stack([own.group_scores[name] for name in NotADog]))
        if self.reader.CAN_RULE_OUT_DOGS:
            ruled_out = (kinds.argmax(1) == DOG_ROW) & (
                not_dogs.max(1) >= NOT_A_DOG_NAME_PROBABILITY
            )
            kinds[ruled_out] = [kind is Kind.OTHER for kind in Kind]
        scenes, several_dogs, turned_away, close_up, home_odds = (
            self._log_odds(name, matrix) for name in _YES_OR_NO_HEADS
        )
        home = sigmoid(home_odds)
        breeds = self._breeds(matrix, home)
        crosses = self._cross(own.features) if self._cross else [None] * len(matrix)
        return [
            Scores(
                kinds=dict(zip(Kind, kinds[row].tolist(), strict=True)),
                not_dogs=dict(zip(NotADog, not_dogs[row].tolist(), strict=True)),
                breeds=breeds[row],
                scene_odds=float(scenes[row]),
                several_dogs_odds=float(several_dogs[row]),
                is_turned_away=bool(turned_away[row] > 0),
                is_close_up=bool(close_up[row] > 0),
                cross=crosses[row],
                home_probability=float(home[row]),
            )
            for row in range(len(matrix))
        ]

    def _log_odds(self, name: str, matrix: Floats) -> Floats:
        head = self._heads.get(name)
        return log_odds(head(matrix)) if head else np.full(len(matrix), -np.inf, np.float32)

    def _breeds(self, matrix: Floats, home: Floats) -> Floats:
        if "breed" not in self._heads:
            return np.zeros((len(matrix), 1), np.float32)
        scores = self._heads["breed"](matrix)
        if home_head := self._heads.get("home_breed"):
            scores = blend(scores, home_head(matrix), home)
        return softmax(scores)


class _ThirdPass:
    """A large text-scored backbone, whose scores for the breeds join the second pass's."""

    def __init__(self, model: ModelFolder, backbone: LoadedBackbone) -> None:
        part = model.part("third_breed")
        self._backbone = backbone
        self._head = Linear.read(part)
        self._second_weight = float(part["second_weight"])
        self._home_bias = part["home_bias"].astype(np.float32)
        self._settled_probability = float(part["settled_from"])

    def may_change(self, breeds: Floats) -> bool:
        """Whether it could give another first breed than these probabilities do, or a sure one."""
        next_best, best = np.partition(breeds, -2)[-2:].tolist()
        is_open = best < CLEAR_LEAD * next_best or best >= NEARLY_SURE_PROBABILITY
        return bool(is_open and best < self._settled_probability)

    def breeds(self, dogs: Sequence[ClassifiedCrop]) -> Floats:
        own = self._head(unit(self._backbone([dog.image for dog in dogs])))
        second = np.log(np.stack([dog.scores.breeds for dog in dogs]).clip(1e-30))
        home = np.array([[dog.scores.home_probability] for dog in dogs], np.float32)
        return softmax(own + self._second_weight * second + home * self._home_bias)


class Classifier:
    def __init__(
        self,
        model: ModelFolder,
        backbones: Mapping[Stage, LoadedBackbone],
        settings: Settings,
        breed_scorer: BreedScorer | None = None,
    ) -> None:
        second, third = backbones.get("second"), backbones.get("third")
        self._first = _Pass(model, "first", backbones["first"], settings)
        self._second = _Pass(model, "second", second, settings) if second else None
        self._third = _ThirdPass(model, third) if third else None
        self._breed_scorer = breed_scorer
        self._settled = model.threshold("settled_from", 0)
        self._settled_scene_odds = model.tensors.get("scene.settled_below")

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
            and (self.is_in_doubt(crop.scores) or self._may_be_scene(crop))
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

    def third_pass(self, dogs: Sequence[ClassifiedCrop]) -> list[ClassifiedCrop]:
        """The same dogs, with new breeds for those whose reply a third pass may change."""
        if self._third is None:
            return list(dogs)
        may_change = self._third.may_change
        doubtful = {i: dog for i, dog in enumerate(dogs) if may_change(dog.scores.breeds)}
        rows = self._third.breeds(list(doubtful.values())) if doubtful else ()
        revised = dict(zip(doubtful, rows, strict=True))
        return [
            replace(dog, scores=replace(dog.scores, breeds=revised[i])) if i in revised else dog
            for i, dog in enumerate(dogs)
        ]

    def _may_be_scene(self, crop: ClassifiedCrop) -> bool:
        if self._settled_scene_odds is None or crop.scores.kind is not Kind.DOG:
            return False
        return is_wide(crop.image) or crop.scores.scene_odds > float(self._settled_scene_odds)

    def is_in_doubt(self, scores: Scores) -> bool:
        if scores.kinds[scores.kind] < SETTLED_KIND_PROBABILITY:
            return True
        if scores.kind is Kind.OTHER:
            likeliest = max(scores.not_dogs.values())
            return NOT_A_DOG_RECHECK_PROBABILITY < likeliest < NOT_A_DOG_NAME_PROBABILITY
        return scores.kind is Kind.DOG and not scores.reaches(self._settled)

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
