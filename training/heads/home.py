"""Breed heads for photos taken at home, which show commoner breeds than posed photos do.

A small head tells the two sorts of photo apart, and the breed scores move between the posed head
and the home head by its probability. So a show photo of a rare breed still gets its name. The
weights here were chosen on owners' photos that no test split holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from core.verdict import Kind
from inference.arrays import Floats, softmax, unit
from inference.cascade.heads import Linear
from inference.model_files.backbones import Backbone
from inference.model_files.folder import Label, Stage, Tensors
from training.data.conventions import HOME_SET
from training.data.photo_sets import Photo, PhotoSet
from training.heads import texts, training_sets
from training.heads.breed_head import distil
from training.heads.calibration import COMMONNESS_POWER
from training.heads.inputs import BOTH, FIRST, StageInputs, joined
from training.heads.logistic import fit_yes_or_no
from training.heads.prior import log_commonness
from training.heads.views import plain, resaved


@dataclass(frozen=True)
class Blend:
    """How much a trained head, the cosines with the breeds' names and commonness each count."""

    head: float
    names: float
    commonness: float


# At home the names are worth as much as the head, which has learnt the look of posed photos.
WITH_NAMES, WITHOUT_NAMES = Blend(0.35, 65, 1.15), Blend(0.8, 0, 1)
THIRD_PASS, THIRD_PASS_HOME_COMMONNESS = Blend(0.45, 60, 0.1), 0.6
TEACHER = Blend(0.25, 85, 1.5)
THIRD_PASS_BELOW = 0.9
# On a home photo, by the last pass's backbone: the probabilities from which a dog gets no second
# pass, and from which an answer is right 95% of the time.
THRESHOLDS_WITHOUT_NAMES = 0.7, 0.98
THRESHOLDS_WITH_NAMES = 0.97, 0.93
THRESHOLDS_WITH_THIRD_PASS = 0.97, 0.9
# People send far more home photos than posed ones, which the training photos do not reflect. A
# model with no text scores tells them apart less well, so it leans only as far as it must to keep
# obscure breeds off a shelter's dogs.
HOME_LOG_ODDS_WITH_NAMES, HOME_LOG_ODDS_WITHOUT_NAMES = 2, -0.5
MIN_HOME_PHOTOS, HOME_PHOTOS, TAUGHT_PHOTOS, POSED_PHOTOS_PER_BREED = 200, 1400, 600, 5
TEACHING_L2 = 0.3


def third_pass(labels: Sequence[Label], inputs: StageInputs) -> Tensors:
    prompts = texts.breed_prompts(label.name for label in labels)
    names = texts.embed_means(prompts, inputs.stages["third"], inputs.settings)
    commonness = log_commonness(labels)
    head = Linear(THIRD_PASS.names * names, THIRD_PASS.commonness * commonness)
    return head.tensors("third_breed") | {
        "third_breed.second_weight": np.array(THIRD_PASS.head),
        "third_breed.home_bias": THIRD_PASS_HOME_COMMONNESS * commonness,
        "third_breed.settled_from": np.array(THIRD_PASS_BELOW),
    }


class HomeFitter:
    def __init__(self, photos: PhotoSet, inputs: StageInputs, teacher: Backbone) -> None:
        train = photos.select("train", kind=Kind.DOG)
        everyday = training_sets.everyday_dogs(train)
        self._home = [photo for photo in everyday if photo.set == HOME_SET][:HOME_PHOTOS]
        self._outings = [photo for photo in everyday if photo.set != HOME_SET][:HOME_PHOTOS]
        posed = [p for p in photos.select("train", "valid") if not p.traits.is_everyday]
        groups = training_sets.by_breed(posed).values()
        each = max(POSED_PHOTOS_PER_BREED, len(self._home) // max(1, len(groups)))
        self._posed = [photo for group in groups for photo in group[:each]]
        self._inputs = inputs
        self._teacher = teacher
        self._prompts = texts.breed_prompts(label.name for label in photos.labels)
        self._commonness = log_commonness(photos.labels)

    @property
    def has_photos(self) -> bool:
        return len(self._home) >= MIN_HOME_PHOTOS and bool(self._posed)

    def heads(self, first: Linear, second: Linear) -> Tensors:
        """The tensors that go with these two passes' posed heads."""
        taught = self._home[:TAUGHT_PHOTOS]
        answers = self._teachers_answers(taught, second)
        settled, sure = self._thresholds()
        tensors: Tensors = {
            "breed.home_settled_from": np.array(settled),
            "breed.home_sure_from": np.array(sure),
        }
        for prefix, stages, posed in ("", FIRST, first), ("second_", BOTH, second):
            inputs = self._inputs(stages, list(map(plain, taught)))
            scales = self._inputs.breed_scales(stages, inputs)
            names = self._inputs.text_weights(stages, inputs, self._prompts)
            if names.any():  # it gains nothing more from the teacher
                head = self._blended(posed, names, WITH_NAMES)
            else:
                untaught = self._blended(posed, names, WITHOUT_NAMES)
                head = distil(untaught, joined(inputs), answers, scales, TEACHING_L2)
            tensors |= head.tensors(f"{prefix}home_breed")
            tensors |= self._home_or_posed(stages, scales).tensors(f"{prefix}home")
        return tensors

    def _thresholds(self) -> tuple[float, float]:
        if "third" in self._inputs.stages:
            return THRESHOLDS_WITH_THIRD_PASS
        return (
            THRESHOLDS_WITH_NAMES if self._inputs.has_texts("second") else THRESHOLDS_WITHOUT_NAMES
        )

    def _blended(self, posed: Linear, names: Floats, blend: Blend) -> Linear:
        even = posed.bias - COMMONNESS_POWER * self._commonness
        return Linear(
            blend.head * posed.weight + blend.names * names,
            blend.head * even + blend.commonness * self._commonness,
        )

    def _teachers_answers(self, photos: Sequence[Photo], second: Linear) -> Floats:
        views = list(map(plain, photos))
        names = texts.embed_means(self._prompts, self._teacher, self._inputs.settings)
        cosines = unit(self._inputs.features(self._teacher, views)) @ names.T
        own = self._blended(second, np.zeros_like(second.weight), TEACHER)
        return softmax(own(joined(self._inputs(BOTH, views))) + TEACHER.names * cosines)

    def _home_or_posed(self, stages: Sequence[Stage], scales: Floats) -> Linear:
        # With more of them than of posed photos, the head would take every photo for one.
        photos = (self._home + self._outings)[: len(self._posed)] + self._posed
        # Half are saved again, or the head would learn each source's size and compression.
        views = [view(photo) for photo, view in zip(photos, cycle([plain, resaved]))]
        matrix = joined(self._inputs(stages, views))
        is_home = np.array([photo.traits.is_everyday for photo in photos])
        head = fit_yes_or_no(matrix, is_home, scales)
        has_names = self._inputs.has_texts("second")
        head.bias[0] += HOME_LOG_ODDS_WITH_NAMES if has_names else HOME_LOG_ODDS_WITHOUT_NAMES
        return head
