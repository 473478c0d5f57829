"""Fits each head of a model from one photo set."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from core.settings import Settings
from core.verdict import Kind
from inference.backbones import FIRST_PASS, SECOND_OPINION, Backbone, Floats
from inference.heads import (
    DOG_ROW,
    Hints,
    Linear,
    first_inputs,
    imagenet_hints,
    second_inputs,
    unit,
)
from inference.model_folder import Tensors
from training.heads import calibration, lessons, texts
from training.heads.breed_head import Discriminant, FittedHead, fit_breeds
from training.heads.classifier import fit_classifier
from training.heads.features import Features, View
from training.heads.lookalikes import fit_lookalike
from training.heads.views import face, plain, rough
from training.photo_sets import Photo, PhotoSet

# Where each source lies in a head's inputs.
DENSENET, CANIDS, SIGLIP = slice(0, 1024), slice(1024, 1149), slice(1156, 1924)
IMAGENET_DOG = 1152
FIRST_OPINIONS = (Discriminant(DENSENET, 2.0), Discriminant(CANIDS, 0.1))
SECOND_OPINIONS = (*FIRST_OPINIONS, Discriminant(SIGLIP, 6.0))

# For each breed. SigLIP takes a quarter of a second of one core for each.
SECOND_OPINION_PHOTOS = 28
SEES_A_DOG = 0.1
FEWEST_FACES, FEWEST_SCENES = 500, 50
# The share of portraits that may go to the detector needlessly.
FALSE_SCENES = 0.03
# How far "several" must lead "a single dog" in SigLIP's text scores, as log-odds.
CROWDED_FROM = 0.5


class Fitter:
    """Each method gives the tensors of some heads, or notes in `untaught` that it cannot."""

    def __init__(self, photos: PhotoSet, settings: Settings) -> None:
        self.untaught: set[str] = set()
        self._settings = settings
        self._features = Features(settings)
        self._imagenet = imagenet_hints(settings)
        self._labels = photos.labels
        self._photos = photos.select("train", "valid")
        self._prior = calibration.popularity(self._labels)
        groups = lessons.by_breed(self._photos).values()
        self._dogs = [photo for group in groups for photo in group]
        self._answers = np.zeros((len(self._dogs), len(self._labels)), np.float32)
        columns = {label.id: column for column, label in enumerate(self._labels)}
        for row, photo in enumerate(self._dogs):
            self._answers[row, [columns[breed] for breed in photo.breeds]] = 1
        places = np.array([place for group in groups for place in range(len(group))])
        self._second_rows = np.flatnonzero(places < SECOND_OPINION_PHOTOS)

    @cached_property
    def text_hints(self) -> Hints:
        return texts.text_hints(self._settings)

    def _first(self, views: Sequence[View]) -> Floats:
        return first_inputs(self._features(FIRST_PASS, views), self._imagenet)

    def _second(self, views: Sequence[View]) -> Floats:
        embeddings = self._features(SECOND_OPINION, views)
        return second_inputs(self._first(views), embeddings, self.text_hints)

    @cached_property
    def _dog_inputs(self) -> Floats:
        return self._second([plain(self._dogs[row]) for row in self._second_rows])

    def _can_teach(self, possible: bool, *parts: str) -> bool:
        if not possible:
            self.untaught.update(parts)
        return possible

    def _first_breeds(self, seed: int, trust: Floats | None = None) -> FittedHead:
        views = [self._first([view(photo) for photo in self._dogs]) for view in (plain, rough)]
        return fit_breeds(views, self._answers, FIRST_OPINIONS, seed, trust)

    def _second_breeds(self, seed: int) -> FittedHead:
        inputs = self._dog_inputs
        weight = np.zeros((len(self._labels), inputs.shape[1]), np.float32)
        weight[:, SIGLIP] = texts.breed_texts(self._labels, self._settings)
        names = Linear(weight, np.zeros(len(weight), np.float32))
        answers = self._answers[self._second_rows]
        return fit_breeds([inputs], answers, SECOND_OPINIONS, seed, ready_made=names)

    def small_breed_head(self, seed: int) -> Tensors:
        fitted, answers = self._first_breeds(seed), self._answers
        head, trial = calibration.calibrated(fitted.head, fitted.held_out, answers, self._prior)
        sure = calibration.sure_from(trial, calibration.photo_weights(answers, self._prior))
        return head.tensors("breed") | {"breed.sure_from": np.array(sure)}

    def breed_heads(self, seed: int) -> Tensors:
        rows, prior = self._second_rows, self._prior
        teacher = self._second_breeds(seed)
        trust = np.ones(len(self._dogs), np.float32)
        trust[rows] = teacher.trust
        pupil = self._first_breeds(seed, trust)

        answers = self._answers[rows]
        weights = calibration.photo_weights(answers, prior)
        first, first_trial = calibration.calibrated(
            pupil.head, pupil.held_out[rows], answers, prior
        )
        second, second_trial = calibration.calibrated(
            teacher.head, teacher.held_out, answers, prior
        )
        settled = calibration.settled_from(first_trial, second_trial, weights)
        sure = calibration.sure_from(first_trial.escalated(second_trial, settled), weights)
        return {
            **first.tensors("breed"),
            **second.tensors("second_breed"),
            "breed.settled_from": np.array(settled),
            "breed.sure_from": np.array(sure),
        }

    def first_kind(self) -> Tensors:
        return self._kind("kind", lessons.first_kinds, self._first)

    def second_kind(self) -> Tensors:
        return self._kind("second_kind", lessons.second_kinds, self._second)

    def _kind(
        self,
        part: str,
        choose: Callable[[Sequence[Photo]], lessons.Lesson],
        inputs_of: Callable[[Sequence[View]], Floats],
    ) -> Tensors:
        if not self._can_teach({photo.kind for photo in self._photos} == set(Kind), part):
            return {}
        lesson = choose(self._photos)
        inputs = inputs_of(lesson.views)
        # Image search returns logos and drawings for a breed, and a corner may hold a paw.
        doglike = np.exp(inputs[:, IMAGENET_DOG]) >= SEES_A_DOG
        empty = np.array([view.key.endswith("backdrop") for view in lesson.views])
        doubtful = np.where(lesson.labels == DOG_ROW, ~doglike, empty & doglike)
        weights = np.where(doubtful, 0.01, 1).astype(np.float32) * lesson.weights
        return fit_classifier(inputs, lesson.labels, weights, 10).tensors(part)

    def scene_heads(self) -> Tensors:
        rooms = [p for p in self._photos if lessons.is_scene(p) and p.kind is not Kind.DOG]
        possible = len(rooms) >= FEWEST_SCENES and bool(lessons.faces(self._photos))
        if not self._can_teach(possible, "scene", "second_scene"):
            return {}
        weight = np.zeros((1, self._dog_inputs.shape[1]), np.float32)
        weight[0, -2:] = -1, 1  # the last two hints: a single dog, and several subjects
        second = Linear(weight, np.array([-CROWDED_FROM], np.float32))
        crowded = {self._dogs[row] for row in self._second_rows[second(self._dog_inputs)[:, 0] > 0]}

        lesson = lessons.scenes(self._photos, crowded)
        inputs = self._first(lesson.views)
        head = fit_classifier(inputs, lesson.labels, lesson.weights, 3)
        threshold = np.quantile(head(inputs[lesson.labels == 0]), 1 - FALSE_SCENES)
        first = Linear(head.weight, head.bias - np.float32(threshold))
        return first.tensors("scene") | second.tensors("second_scene")

    def lookalike(self, backbone: Backbone, part: str) -> Tensors:
        """Needs faces by ethnic group, several photos of each of some people, and every breed."""
        faces = lessons.faces(self._photos)
        people = [photo.group if photo.set == "same-person" else "" for photo in faces]
        groups = [photo.group if photo.source == "fairface" else "" for photo in faces]
        prototypes = lessons.prototypes(self._photos)
        enough = min(sum(map(bool, people)), sum(map(bool, groups))) >= FEWEST_FACES
        if not self._can_teach(enough and all(prototypes.values()), part):
            return {}
        averages = [
            unit(self._features(backbone, [plain(photo) for photo in group])).mean(0)
            for group in prototypes.values()
        ]
        features = self._features(backbone, [face(plain(photo)) for photo in faces])
        head = fit_lookalike(features, groups, people, np.stack(averages))
        ids = np.frombuffer(" ".join(prototypes).encode(), np.uint8)
        return head.tensors(part) | {f"{part}.breeds": ids}
