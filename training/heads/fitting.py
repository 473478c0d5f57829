"""Fits each head of a model from one photo set."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from core.settings import Settings
from core.verdict import Kind
from inference.cascade.heads import (
    DOG_ROW,
    IMAGENET_DOGS,
    IMAGENET_GROUPS,
    Hints,
    Linear,
    head_inputs,
    imagenet_hints,
    scene_odds,
    unit,
)
from inference.model_files.backbones import SIGLIP, Backbone, Floats
from inference.model_files.folder import Stage, Tensors
from training.data.photo_sets import Photo, PhotoSet
from training.heads import calibration, texts, training_sets
from training.heads.breed_head import FittedHead, fit_breeds
from training.heads.features import Features, View
from training.heads.logistic import fit_classifier
from training.heads.lookalikes import fit_lookalike
from training.heads.training_sets import SceneClass
from training.heads.views import face, plain, rough

# Counted from the end of the first inputs.
IMAGENET_DOG = IMAGENET_GROUPS.index(IMAGENET_DOGS) - len(IMAGENET_GROUPS)
FIRST_L2, SECOND_L2 = 0.3, 0.6
# How much more the breed head leans on SigLIP than on an ImageNet network.
SIGLIP_SCALE = 2
# What a breed's name is worth before any photo of it is seen; SigLIP's own scale is 113.
NAME_SCALE = 70
DOG_MIN_PROBABILITY = 0.1
MIN_FACES, MIN_SCENES = 500, 50
# The share of portraits that may go to the detector needlessly.
FALSE_SCENE_RATE = 0.03
SCENE_HEADS = "scene", "second_scene"
# How far "several" must lead "a single dog" in SigLIP's text scores, as log-odds.
CROWD_MIN_LOG_ODDS = 0.5


class Fitter:
    """Each method gives the tensors of some heads, or notes in `untaught` that it cannot."""

    def __init__(self, photos: PhotoSet, stages: dict[Stage, Backbone], settings: Settings) -> None:
        self.skipped: set[str] = set()
        self._stages = stages
        self._settings = settings
        self._features = Features(settings)
        self._labels = photos.labels
        self._photos = photos.select("train", "valid")
        self._dogs = [
            photo for group in training_sets.by_breed(self._photos).values() for photo in group
        ]
        self._targets = np.zeros((len(self._dogs), len(self._labels)), np.float32)
        columns = {label.id: column for column, label in enumerate(self._labels)}
        for row, photo in enumerate(self._dogs):
            self._targets[row, [columns[breed] for breed in photo.breeds]] = 1

    @cached_property
    def text_hints(self) -> Hints:
        return texts.text_hints(self._settings)

    def _hints(self, backbone: Backbone) -> Hints:
        return self.text_hints if backbone is SIGLIP else imagenet_hints(backbone, self._settings)

    def _inputs(self, backbone: Backbone, views: Sequence[View]) -> Floats:
        return head_inputs(backbone, self._features(backbone, views), self._hints(backbone))

    def _first(self, views: Sequence[View]) -> Floats:
        return self._inputs(self._stages["first"], views)

    def _second(self, views: Sequence[View]) -> Floats:
        return np.hstack([self._first(views), self._inputs(self._stages["second"], views)])

    def _can_fit(self, possible: bool, *parts: str) -> bool:
        if not possible:
            self.skipped.update(parts)
        return possible

    def _breeds(self, backbones: Sequence[Backbone], l2: float, seed: int) -> FittedHead:
        inputs = [
            [self._inputs(backbone, [view(dog) for dog in self._dogs]) for backbone in backbones]
            for view in (plain, rough)
        ]
        scales, starts = [], []
        for backbone, block in zip(backbones, inputs[0], strict=True):
            hints = slice(-len(self._hints(backbone).groups), None)
            scales.append(np.ones(block.shape[1], np.float32))
            scales[-1][hints] = 0
            starts.append(np.zeros((len(self._labels), block.shape[1]), np.float32))
            if backbone is SIGLIP:
                scales[-1] *= SIGLIP_SCALE
                starts[-1][:, : hints.start] = NAME_SCALE * texts.breed_texts(
                    self._labels, self._settings
                )
        joined = [np.hstack(blocks) for blocks in inputs]
        return fit_breeds(joined, self._targets, np.hstack(scales), np.hstack(starts), l2, seed)

    def breed_heads(self, seed: int) -> Tensors:
        targets, backbones = self._targets, [self._stages["first"], self._stages["second"]]
        prior = calibration.popularity(self._labels, targets)
        (first, first_results), (second, second_results) = (
            calibration.calibrated(fitted.head, fitted.held_out, targets, prior)
            for fitted in (
                self._breeds(backbones[:1], FIRST_L2, seed),
                self._breeds(backbones, SECOND_L2, seed),
            )
        )
        weights = calibration.photo_weights(targets, prior)
        settled = calibration.settled_from(first_results, second_results, weights)
        sure = calibration.sure_from(first_results.escalated(second_results, settled), weights)
        return {
            **first.tensors("breed"),
            **second.tensors("second_breed"),
            "breed.settled_from": np.array(settled),
            "breed.sure_from": np.array(sure),
        }

    def first_kind(self) -> Tensors:
        return self._kind("kind", training_sets.kinds)

    def second_kind(self) -> Tensors:
        slow = self._stages["second"] is SIGLIP
        choose = training_sets.fewer_kinds if slow else training_sets.kinds
        return self._kind("second_kind", choose, self._stages["second"])

    def _kind(
        self,
        part: str,
        choose: Callable[[Sequence[Photo]], training_sets.TrainingSet],
        *later: Backbone,
    ) -> Tensors:
        if not self._can_fit({photo.kind for photo in self._photos} == set(Kind), part):
            return {}
        training_set = choose(self._photos)
        first = self._first(training_set.views)
        inputs = np.hstack(
            [first, *(self._inputs(backbone, training_set.views) for backbone in later)]
        )
        # Image search returns logos and drawings for a breed, and a corner may hold a paw.
        doglike = np.exp(first[:, IMAGENET_DOG]) >= DOG_MIN_PROBABILITY
        empty = np.array([view.key.endswith("backdrop") for view in training_set.views])
        doubtful = np.where(training_set.labels == DOG_ROW, ~doglike, empty & doglike)
        weights = np.where(doubtful, 0.01, 1).astype(np.float32) * training_set.weights
        return fit_classifier(inputs, training_set.labels, weights, 10).tensors(part)

    def scene_heads(self) -> Tensors:
        rooms = [p for p in self._photos if training_sets.is_scene(p) and p.kind is not Kind.DOG]
        if not self._can_fit(
            len(rooms) >= MIN_SCENES and bool(training_sets.faces(self._photos)), *SCENE_HEADS
        ):
            return {}
        dogs = self._second([plain(photo) for photo in self._dogs])
        weight = np.zeros((2, dogs.shape[1]), np.float32)
        weight[0, -1] = weight[1, -2] = 1  # the last two hints: several subjects, and a single dog
        second = Linear(weight, np.array([0, CROWD_MIN_LOG_ODDS], np.float32))
        crowded = {self._dogs[row] for row in np.flatnonzero(scene_odds(second(dogs)) > 0)}

        training_set = training_sets.scenes(self._photos, crowded)
        if not self._can_fit(set(training_set.labels) == set(SceneClass), *SCENE_HEADS):
            return {}
        inputs = self._first(training_set.views)
        head = fit_classifier(inputs, training_set.labels, training_set.weights, 10)
        portraits = inputs[np.isin(training_set.labels, [SceneClass.DOG, SceneClass.FACE])]
        head.bias[: SceneClass.DOG] -= np.quantile(
            scene_odds(head(portraits)), 1 - FALSE_SCENE_RATE
        )
        return head.tensors("scene") | second.tensors("second_scene")

    def lookalike(self) -> Tensors:
        """Needs faces by ethnic group, several photos of each of some people, and every breed."""
        backbone, faces = self._stages["face"], training_sets.faces(self._photos)
        people = [photo.group if photo.set == "same-person" else "" for photo in faces]
        groups = [photo.group if photo.source == "fairface" else "" for photo in faces]
        prototypes = training_sets.prototypes(self._photos)
        enough = min(sum(map(bool, people)), sum(map(bool, groups))) >= MIN_FACES
        if not self._can_fit(enough and all(prototypes.values()), "lookalike"):
            return {}
        averages = [
            unit(self._features(backbone, [plain(photo) for photo in group])).mean(0)
            for group in prototypes.values()
        ]
        features = self._features(backbone, [face(plain(photo)) for photo in faces])
        head = fit_lookalike(features, groups, people, np.stack(averages))
        ids = np.frombuffer(" ".join(prototypes).encode(), np.uint8)
        return head.tensors("lookalike") | {"lookalike.breeds": ids}
