"""Fits each head of a model from one photo set."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from core.settings import Settings
from core.verdict import Kind
from inference.backbones import SIGLIP, Backbone, Floats
from inference.heads import (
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
from inference.model_folder import Stage, Tensors
from training.heads import calibration, lessons, texts
from training.heads.breed_head import FittedHead, fit_breeds
from training.heads.classifier import fit_classifier
from training.heads.features import Features, View
from training.heads.lessons import Layout
from training.heads.lookalikes import fit_lookalike
from training.heads.views import face, plain, rough
from training.photo_sets import Photo, PhotoSet

# Counted from the end of the first inputs.
IMAGENET_DOG = IMAGENET_GROUPS.index(IMAGENET_DOGS) - len(IMAGENET_GROUPS)
STIFFNESS, SECOND_STIFFNESS = 0.3, 0.6
# How much more the breed head leans on SigLIP than on an ImageNet network.
SIGLIP_SCALE = 2
# What a breed's name is worth before any photo of it is seen; SigLIP's own scale is 113.
NAME_SCALE = 70
SEES_A_DOG = 0.1
FEWEST_FACES, FEWEST_SCENES = 500, 50
# The share of portraits that may go to the detector needlessly.
FALSE_SCENES = 0.03
SCENE_HEADS = "scene", "second_scene"
# How far "several" must lead "a single dog" in SigLIP's text scores, as log-odds.
CROWDED_FROM = 0.5


class Fitter:
    """Each method gives the tensors of some heads, or notes in `untaught` that it cannot."""

    def __init__(self, photos: PhotoSet, stages: dict[Stage, Backbone], settings: Settings) -> None:
        self.untaught: set[str] = set()
        self._stages = stages
        self._settings = settings
        self._features = Features(settings)
        self._labels = photos.labels
        self._photos = photos.select("train", "valid")
        self._dogs = [photo for group in lessons.by_breed(self._photos).values() for photo in group]
        self._answers = np.zeros((len(self._dogs), len(self._labels)), np.float32)
        columns = {label.id: column for column, label in enumerate(self._labels)}
        for row, photo in enumerate(self._dogs):
            self._answers[row, [columns[breed] for breed in photo.breeds]] = 1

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

    def _can_teach(self, possible: bool, *parts: str) -> bool:
        if not possible:
            self.untaught.update(parts)
        return possible

    def _breeds(self, backbones: Sequence[Backbone], stiffness: float, seed: int) -> FittedHead:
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
        return fit_breeds(
            joined, self._answers, np.hstack(scales), np.hstack(starts), stiffness, seed
        )

    def breed_heads(self, seed: int) -> Tensors:
        answers, backbones = self._answers, [self._stages["first"], self._stages["second"]]
        prior = calibration.popularity(self._labels, answers)
        (first, first_trial), (second, second_trial) = (
            calibration.calibrated(fitted.head, fitted.held_out, answers, prior)
            for fitted in (
                self._breeds(backbones[:1], STIFFNESS, seed),
                self._breeds(backbones, SECOND_STIFFNESS, seed),
            )
        )
        weights = calibration.photo_weights(answers, prior)
        settled = calibration.settled_from(first_trial, second_trial, weights)
        sure = calibration.sure_from(first_trial.escalated(second_trial, settled), weights)
        return {
            **first.tensors("breed"),
            **second.tensors("second_breed"),
            "breed.settled_from": np.array(settled),
            "breed.sure_from": np.array(sure),
        }

    def first_kind(self) -> Tensors:
        return self._kind("kind", lessons.kinds)

    def second_kind(self) -> Tensors:
        slow = self._stages["second"] is SIGLIP
        choose = lessons.fewer_kinds if slow else lessons.kinds
        return self._kind("second_kind", choose, self._stages["second"])

    def _kind(
        self,
        part: str,
        choose: Callable[[Sequence[Photo]], lessons.Lesson],
        *later: Backbone,
    ) -> Tensors:
        if not self._can_teach({photo.kind for photo in self._photos} == set(Kind), part):
            return {}
        lesson = choose(self._photos)
        first = self._first(lesson.views)
        inputs = np.hstack([first, *(self._inputs(backbone, lesson.views) for backbone in later)])
        # Image search returns logos and drawings for a breed, and a corner may hold a paw.
        doglike = np.exp(first[:, IMAGENET_DOG]) >= SEES_A_DOG
        empty = np.array([view.key.endswith("backdrop") for view in lesson.views])
        doubtful = np.where(lesson.labels == DOG_ROW, ~doglike, empty & doglike)
        weights = np.where(doubtful, 0.01, 1).astype(np.float32) * lesson.weights
        return fit_classifier(inputs, lesson.labels, weights, 10).tensors(part)

    def scene_heads(self) -> Tensors:
        rooms = [p for p in self._photos if lessons.is_scene(p) and p.kind is not Kind.DOG]
        if not self._can_teach(
            len(rooms) >= FEWEST_SCENES and bool(lessons.faces(self._photos)), *SCENE_HEADS
        ):
            return {}
        dogs = self._second([plain(photo) for photo in self._dogs])
        weight = np.zeros((2, dogs.shape[1]), np.float32)
        weight[0, -1] = weight[1, -2] = 1  # the last two hints: several subjects, and a single dog
        second = Linear(weight, np.array([0, CROWDED_FROM], np.float32))
        crowded = {self._dogs[row] for row in np.flatnonzero(scene_odds(second(dogs)) > 0)}

        lesson = lessons.scenes(self._photos, crowded)
        if not self._can_teach(set(lesson.labels) == set(Layout), *SCENE_HEADS):
            return {}
        inputs = self._first(lesson.views)
        head = fit_classifier(inputs, lesson.labels, lesson.weights, 10)
        portraits = inputs[np.isin(lesson.labels, [Layout.DOG, Layout.FACE])]
        head.bias[: Layout.DOG] -= np.quantile(scene_odds(head(portraits)), 1 - FALSE_SCENES)
        return head.tensors("scene") | second.tensors("second_scene")

    def lookalike(self) -> Tensors:
        """Needs faces by ethnic group, several photos of each of some people, and every breed."""
        backbone, faces = self._stages["face"], lessons.faces(self._photos)
        people = [photo.group if photo.set == "same-person" else "" for photo in faces]
        groups = [photo.group if photo.source == "fairface" else "" for photo in faces]
        prototypes = lessons.prototypes(self._photos)
        enough = min(sum(map(bool, people)), sum(map(bool, groups))) >= FEWEST_FACES
        if not self._can_teach(enough and all(prototypes.values()), "lookalike"):
            return {}
        averages = [
            unit(self._features(backbone, [plain(photo) for photo in group])).mean(0)
            for group in prototypes.values()
        ]
        features = self._features(backbone, [face(plain(photo)) for photo in faces])
        head = fit_lookalike(features, groups, people, np.stack(averages))
        ids = np.frombuffer(" ".join(prototypes).encode(), np.uint8)
        return head.tensors("lookalike") | {"lookalike.breeds": ids}
