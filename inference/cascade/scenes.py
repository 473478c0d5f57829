"""The subjects of a scene: the detector proposes them, and the classifier looks at each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from PIL import Image

from core.verdict import MAX_SUBJECTS, WHOLE_PHOTO, Box, Kind
from inference.batches import in_one_batch
from inference.cascade.boxes import area, around, crop, is_wide, overlap, shared_area, within
from inference.cascade.classifier import SETTLED_KIND_PROBABILITY, ClassifiedCrop, Classifier
from inference.cascade.detector import (
    CLEAR_CONFIDENCE,
    DOG_MIN_RELATIVE_AREA,
    SAME_SUBJECT_OVERLAP,
    Detection,
    Detections,
    Detector,
    foreground,
)
from inference.cascade.faces import crop_face
from inference.threads import parallel_map

CROP_MARGIN = 1.2
# A lone dog that fills this much is classified on the whole photo, as the heads were trained.
PORTRAIT_MIN_AREA = 0.3
PLAUSIBLE_BREED_PROBABILITY = 0.05
# Below this probability of a person, a body with no face is only holding the photo's subject.
FACELESS_PERSON_PROBABILITY = 0.25
# Above this, a photo is of a dog even though the detector finds only people in it.
UNDETECTED_DOG_PROBABILITY = 0.9
# The detector's confidence from which a weak detection is zoomed in on, and the least share of
# each side of the photo that the zoom takes in.
ZOOM_MIN_CONFIDENCE, ZOOM_MIN_SIDE = 0.03, 0.3
# The whole photo's log-odds of several dogs from which a faint second box counts, and below which
# only clear ones do.
SEVERAL_DOGS_ODDS, ONE_DOG_ODDS = 0.3, -1.5
SECOND_DOG_MIN_RELATIVE_AREA = 0.25
# The second scene head's log-odds below which nobody is holding the dog.
NOBODY_ELSE_ODDS = -0.8
# The detector misses close-ups side by side, so from these log-odds each half is proposed instead.
WIDE_PAIR_ODDS = -0.8
HALVES = [Detection((left, 0.05, left + 0.42, 0.95), 0.5) for left in (0.04, 0.54)]
# The ranges in which each one's probability of a dog is believed. The detector knows no wolf, so
# it can never insist.
DETECTOR_PROBABILITY_RANGE, CLASSIFIER_PROBABILITY_RANGE = (0.02, 0.9), (0.001, 0.999)


@dataclass(frozen=True, eq=False)
class DetectedSubject:
    kind: Kind
    box: Box
    crop: ClassifiedCrop
    is_face: bool = False
    """Whether a person's crop is of their face already."""


@dataclass(frozen=True)
class Findings:
    """What one photo shows."""

    subjects: list[DetectedSubject]
    """Its dogs and then its people, each largest first."""
    whole: ClassifiedCrop


@dataclass(frozen=True)
class _Scene:
    image: Image.Image
    whole: ClassifiedCrop
    found: Detections

    @property
    def is_portrait(self) -> bool:
        animals = self.found.animals
        return len(animals) == 1 and area(animals[0].box) >= PORTRAIT_MIN_AREA

    def bodies(self) -> list[Image.Image]:
        animals = [] if self.is_portrait else self.found.animals
        return [crop(self.image, animal.box, CROP_MARGIN) for animal in animals]


def as_portrait(whole: ClassifiedCrop) -> Findings:
    """The whole photo as its one subject, if it shows any."""
    kind = whole.scores.kind
    return Findings(
        [] if kind is Kind.OTHER else [DetectedSubject(kind, WHOLE_PHOTO, whole)], whole
    )


def is_lone_close_up(whole: ClassifiedCrop) -> bool:
    """Whether the second pass is sure of one large dog, so that the detector would add nothing."""
    scores = whole.scores
    return (
        scores.is_close_up
        and scores.kinds[Kind.DOG] >= SETTLED_KIND_PROBABILITY
        and scores.scene_odds < NOBODY_ELSE_ODDS
        and scores.several_dogs_odds < ONE_DOG_ODDS
        and not is_wide(whole.image)
    )


def find_subjects(
    images: Sequence[Image.Image],
    wholes: Sequence[ClassifiedCrop],
    detector: Detector,
    classifier: Classifier,
) -> list[Findings]:
    """The findings for each scene, given in detail and as it was classified whole."""
    detections = _with_zoom(images, detector(images), detector, classifier)
    to_count = [
        [whole] if found.animals or is_wide(image) else []
        for image, whole, found in zip(images, wholes, detections, strict=True)
    ]
    counted = in_one_batch(classifier.second_pass, to_count)
    scenes = [
        _Scene(image, again[0], replace(found, animals=_recounted(found, again[0])))
        if again
        else _Scene(image, whole, found)
        for image, whole, found, again in zip(images, wholes, detections, counted, strict=True)
    ]

    bodies = in_one_batch(
        lambda crops: classifier.second_pass(classifier.first_pass(crops)),
        [scene.bodies() for scene in scenes],
    )
    faces = in_one_batch(
        lambda crops: classifier.first_pass(parallel_map(crop_face, crops)),
        [[crop(scene.image, person.box) for person in scene.found.people] for scene in scenes],
    )
    dogs = list(map(_dogs, scenes, bodies, strict=True))
    # With no dog found, the whole photo has the last word.
    rechecked = in_one_batch(
        classifier.second_pass,
        [[] if found else [scene.whole] for scene, found in zip(scenes, dogs, strict=True)],
    )
    return [
        _choose_subjects(its_dogs, _people(scene, its_faces), again[0] if again else scene.whole)
        for scene, its_dogs, its_faces, again in zip(scenes, dogs, faces, rechecked, strict=True)
    ]


def _with_zoom(
    images: Sequence[Image.Image],
    detections: Sequence[Detections],
    detector: Detector,
    classifier: Classifier,
) -> list[Detections]:
    """Where no clear dog is in sight, runs the detector again around the likeliest small one."""
    places = [[] if _clear(found.animals) else found.weak_dogs for found in detections]
    classified = in_one_batch(
        classifier.first_pass,
        [
            [crop(image, weak.box, CROP_MARGIN) for weak in weak_dogs]
            for image, weak_dogs in zip(images, places, strict=True)
        ],
    )
    windows = list(map(_zoom_window, places, classified, strict=True))
    zoomed = in_one_batch(
        detector,
        [[crop(image, box)] if box else [] for image, box in zip(images, windows, strict=True)],
    )
    return [
        _merged(found, closer[0], window) if window else found
        for found, closer, window in zip(detections, zoomed, windows, strict=True)
    ]


def _clear(animals: Sequence[Detection]) -> list[Detection]:
    return [animal for animal in animals if animal.confidence >= CLEAR_CONFIDENCE]


def _zoom_window(weak_dogs: Sequence[Detection], crops: Sequence[ClassifiedCrop]) -> Box | None:
    for weak, classified in zip(weak_dogs, crops, strict=True):
        if weak.confidence >= ZOOM_MIN_CONFIDENCE or classified.scores.kind is Kind.DOG:
            return around(weak.box, ZOOM_MIN_SIDE)
    return None


def _merged(found: Detections, zoomed: Detections, window: Box) -> Detections:
    dogs = [replace(dog, box=within(window, dog.box)) for dog in _clear(zoomed.animals)]
    rest = [a for a in found.animals if not any(shared_area(a.box, dog.box) for dog in dogs)]
    return replace(found, animals=dogs + rest)


def _dogs(scene: _Scene, bodies: Sequence[ClassifiedCrop]) -> list[DetectedSubject]:
    crops = [scene.whole] if scene.is_portrait else bodies
    animals = dict(zip(scene.found.animals, crops, strict=True))
    confirmed = [animal for animal, its_crop in animals.items() if _is_dog(animal, its_crop)]
    return [
        DetectedSubject(Kind.DOG, dog.box, _in_context(animals[dog], scene.whole))
        for dog in foreground(confirmed, DOG_MIN_RELATIVE_AREA)
    ]


def _people(scene: _Scene, faces: Sequence[ClassifiedCrop]) -> list[DetectedSubject]:
    return [
        DetectedSubject(Kind.HUMAN, person.box, face, is_face=True)
        for person, face in zip(scene.found.people, faces, strict=True)
    ]


def _recounted(found: Detections, whole: ClassifiedCrop) -> list[Detection]:
    """The animals, with the whole photo's word on how many dogs there are."""
    several_dogs_odds = whole.scores.several_dogs_odds
    if len(found.animals) < 2 and is_wide(whole.image) and several_dogs_odds > WIDE_PAIR_ODDS:
        return HALVES
    if not found.animals:
        return []
    surest, *others = found.animals
    if -math.inf < several_dogs_odds < ONE_DOG_ODDS and surest.confidence >= CLEAR_CONFIDENCE:
        return [surest, *_clear(others)]
    if others or several_dogs_odds < SEVERAL_DOGS_ODDS:
        return found.animals
    seconds = [
        faint
        for faint in found.faint_dogs
        if overlap(faint.box, surest.box) < SAME_SUBJECT_OVERLAP
        and area(faint.box) >= SECOND_DOG_MIN_RELATIVE_AREA * area(surest.box)
    ]
    return [surest, *seconds[:1]]


def _is_dog(animal: Detection, its_crop: ClassifiedCrop) -> bool:
    """Adds the detector's and the classifier's log-odds."""

    def log_odds(probability: float, least: float, most: float) -> float:
        probability = min(max(probability, least), most)
        return math.log(probability / (1 - probability))

    detected = log_odds(animal.confidence, *DETECTOR_PROBABILITY_RANGE)
    classified = log_odds(its_crop.scores.kinds[Kind.DOG], *CLASSIFIER_PROBABILITY_RANGE)
    return not its_crop.scores.not_a_dog and detected + classified > 0


def _in_context(dog: ClassifiedCrop, whole: ClassifiedCrop) -> ClassifiedCrop:
    """The whole photo's answer, where it is surer than the crop's and plausible for this dog."""
    own, overall = dog.scores.breeds, whole.scores.breeds
    fits = whole.scores.kind is Kind.DOG and own[overall.argmax()] >= PLAUSIBLE_BREED_PROBABILITY
    return whole if fits and overall.max() > own.max() else dog


def _choose_subjects(
    dogs: list[DetectedSubject], people: list[DetectedSubject], whole: ClassifiedCrop
) -> Findings:
    scores = whole.scores
    plainly_a_dog = not people or scores.kinds[Kind.DOG] > UNDETECTED_DOG_PROBABILITY
    if not dogs and scores.kind is Kind.DOG and plainly_a_dog:
        dogs = as_portrait(whole).subjects
    faces = [person for person in people if person.crop.scores.kind is Kind.HUMAN]
    if dogs or faces:  # a hand or a leg beside them is nobody to answer
        return Findings((dogs + faces)[:MAX_SUBJECTS], whole)
    if people and scores.kinds[Kind.HUMAN] >= FACELESS_PERSON_PROBABILITY:
        return Findings(people[:1], whole)
    return as_portrait(whole)
