"""Fits each head of a model from one photo set."""

from collections.abc import Callable, Sequence

import numpy as np

from core.verdict import Kind
from inference.arrays import Floats
from inference.cascade.head_inputs import TextScoredReader
from inference.cascade.heads import DOG_ROW, Linear, log_odds
from inference.cascade.lookalike import face_inputs
from inference.model_files.folder import Stage, Tensors
from training.data.photo_sets import Photo, PhotoSet
from training.heads import calibration, texts, training_sets
from training.heads.breed_head import FittedHead, fit_breeds
from training.heads.features import View
from training.heads.inputs import BOTH, FIRST, StageInputs, joined
from training.heads.logistic import fit_classifier
from training.heads.lookalikes import Steadiness, fit_lookalike
from training.heads.training_sets import SceneClass
from training.heads.views import face, plain, resaved, rough

FIRST_L2, SECOND_L2 = 0.3, 0.6
# What a breed's name is worth before any photo of it is seen; SigLIP's own scale is 113.
NAME_SCALE = 70
DOG_MIN_PROBABILITY = 0.1
DOUBTFUL_LABEL_WEIGHT = 0.01
MIN_FACES, MIN_SCENES, MIN_EVERYDAY_DOGS = 500, 50, 200
RESAVED_FACES = 1000
# An ImageNet network can hardly tell one person from another, so it has little to lose.
TEXT_SCORED_STEADINESS, IMAGENET_STEADINESS = Steadiness(5, 1), Steadiness(10, 20)
# The share of portraits that may go to the detector needlessly.
FALSE_SCENE_RATE = 0.03
SCENE_HEADS = "scene", "second_scene"
# How far "several" must lead "a single dog" in the text scores, as log-odds.
CROWD_MIN_LOG_ODDS = 0.5
# The first scene head's log-odds below which a dog needs no second pass to count the dogs.
SETTLED_SCENE_ODDS = -1.5


class Fitter:
    """Each method gives the tensors of some heads, or notes in `skipped` that it cannot."""

    def __init__(self, photos: PhotoSet, inputs: StageInputs) -> None:
        self.skipped: set[str] = set()
        self._stages = inputs.stages
        self._inputs = inputs
        self._features = inputs.features
        self._labels = photos.labels
        # Everyday photos for validation stay unseen, and those with no label are kept apart.
        self._photos = [
            photo
            for photo in photos.select("train", "valid")
            if not photo.traits.is_everyday or (photo.breeds and photo.split == "train")
        ]
        self._unlabelled = training_sets.everyday_dogs(photos.select("train"))
        self._dogs = [
            photo for group in training_sets.by_breed(self._photos).values() for photo in group
        ]
        self._targets = np.zeros((len(self._dogs), len(self._labels)), np.float32)
        columns = {label.id: column for column, label in enumerate(self._labels)}
        for row, photo in enumerate(self._dogs):
            self._targets[row, [columns[breed] for breed in photo.breeds]] = 1

    def _can_fit(self, possible: bool, *parts: str) -> bool:
        if not possible:
            self.skipped.update(parts)
        return possible

    def _breeds(self, stages: Sequence[Stage], l2: float, seed: int) -> FittedHead:
        as_taken, roughened = (
            self._inputs(stages, [view(dog) for dog in self._dogs]) for view in (plain, rough)
        )
        scales = self._inputs.breed_scales(stages, as_taken)
        names = self._inputs.text_weights(
            stages, as_taken, texts.breed_prompts(label.name for label in self._labels)
        )
        views = [joined(as_taken), joined(roughened)]
        return fit_breeds(views, self._targets, scales, NAME_SCALE * names, l2, seed)

    def breed_heads(self, seed: int) -> Tensors:
        targets = self._targets
        prior = calibration.popularity(self._labels, targets)
        (first, first_results), (second, second_results) = (
            calibration.calibrated(fitted.head, fitted.held_out, targets, prior)
            for fitted in (
                self._breeds(FIRST, FIRST_L2, seed),
                self._breeds(BOTH, SECOND_L2, seed),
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

    def prompts(self) -> Tensors:
        """The embedded prompts of each pass that has any, which serving cannot compute."""
        parts: dict[Stage, str] = {"first": "hints", "second": "second_hints"}
        tensors: Tensors = {}
        for stage, part in parts.items():
            if isinstance(reader := self._inputs.reader(stage), TextScoredReader):
                tensors |= reader.tensors(part)
        return tensors

    def first_kind(self) -> Tensors:
        return self._kind("kind", training_sets.kinds, FIRST)

    def second_kind(self) -> Tensors:
        is_light = self._stages["second"].is_light
        choose = training_sets.kinds if is_light else training_sets.fewer_kinds
        return self._kind("second_kind", choose, BOTH)

    def _kind(
        self,
        part: str,
        choose: Callable[[Sequence[Photo]], training_sets.TrainingSet],
        stages: Sequence[Stage],
    ) -> Tensors:
        if not self._can_fit({photo.kind for photo in self._photos} == set(Kind), part):
            return {}
        examples = choose(self._photos)
        inputs = self._inputs(stages, examples.views)
        # Some labels are wrong: image search returns logos and drawings for a breed, and a corner
        # that should be empty may hold part of the dog.
        doglike = np.exp(inputs[0].group_scores["dog"]) >= DOG_MIN_PROBABILITY
        is_backdrop = np.array([view.is_backdrop for view in examples.views])
        doubtful = np.where(examples.labels == DOG_ROW, ~doglike, is_backdrop & doglike)
        weights = np.where(doubtful, DOUBTFUL_LABEL_WEIGHT, 1).astype(np.float32) * examples.weights
        return fit_classifier(inputs, examples.labels, weights).tensors(part)

    def scene_heads(self) -> Tensors:
        """The heads that send a photo to the detector. The second pass must have text scores."""
        places = [p for p in self._photos if p.traits.is_scene and p.kind is not Kind.DOG]
        enough = len(places) >= MIN_SCENES and bool(training_sets.faces(self._photos))
        if not self._can_fit(enough, *SCENE_HEADS):
            return {}
        first, second = self._inputs(BOTH, [plain(photo) for photo in self._dogs])
        rows = [
            np.concatenate([first.columns_of(), second.columns_of(group)])
            for group in ("several subjects", "single dog")
        ]
        second_head = Linear(np.array(rows, np.float32), np.array([0, CROWD_MIN_LOG_ODDS], "f4"))
        odds = log_odds(second_head(joined([first, second])))
        crowded = {self._dogs[row] for row in np.flatnonzero(odds > 0)}

        examples = training_sets.scenes(self._photos, crowded)
        if not self._can_fit(set(examples.labels) == set(SceneClass), *SCENE_HEADS):
            return {}
        inputs = self._inputs(FIRST, examples.views)
        head = fit_classifier(inputs, examples.labels, examples.weights)
        portraits = joined(inputs)[np.isin(examples.labels, [SceneClass.DOG, SceneClass.FACE])]
        threshold = np.quantile(log_odds(head(portraits)), 1 - FALSE_SCENE_RATE)
        head.bias[: SceneClass.DOG] -= threshold
        settled = {"scene.settled_below": np.array(SETTLED_SCENE_ODDS)}
        return head.tensors("scene") | second_head.tensors("second_scene") | settled

    def orientation(self) -> Tensors:
        """The head that says how a photo is turned. Posed dogs alone would all be standing."""
        if not self._can_fit(len(self._unlabelled) >= MIN_EVERYDAY_DOGS, "orientation"):
            return {}
        examples = training_sets.orientations(self._photos + self._unlabelled)
        inputs = self._inputs(FIRST, examples.views)
        return fit_classifier(inputs, examples.labels, examples.weights).tensors("orientation")

    def lookalike(self) -> Tensors:
        """The look-alike head, from faces by ethnic group and by person, and from every breed."""
        backbone, faces = self._stages["face"], training_sets.faces(self._photos)
        people = [photo.traits.individual for photo in faces]
        groups = [photo.traits.ethnic_group for photo in faces]
        prototypes = training_sets.prototypes(self._photos)
        enough = min(sum(map(bool, people)), sum(map(bool, groups))) >= MIN_FACES
        if not self._can_fit(enough and all(prototypes.values()), "lookalike"):
            return {}
        reads_first = backbone != self._stages["first"]

        def inputs(views: Sequence[View]) -> Floats:
            firsts = self._features(self._stages["first"], views) if reads_first else None
            return face_inputs(self._features(backbone, views), firsts)

        head = fit_lookalike(
            inputs([face(plain(photo)) for photo in faces]),
            inputs([face(resaved(photo)) for photo in faces[:RESAVED_FACES]]),
            groups,
            people,
            np.stack([inputs(list(map(plain, group))).mean(0) for group in prototypes.values()]),
            TEXT_SCORED_STEADINESS if self._inputs.has_texts("face") else IMAGENET_STEADINESS,
        )
        ids = np.frombuffer(" ".join(prototypes).encode(), np.uint8)
        return head.tensors("lookalike") | {
            "lookalike.breeds": ids,
            "lookalike.reads_first": np.array(reads_first),
        }
