"""The subjects of a scene: the detector proposes them, and the judge looks at each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from PIL import Image

from core.verdict import MAX_SUBJECTS, WHOLE_PHOTO, Box, Kind
from inference import threads
from inference.cascade.boxes import area, around, crop, shared_area, within
from inference.cascade.classifier import ClassifiedCrop, TwoPassClassifier
from inference.cascade.detector import (
    CLEAR_CONFIDENCE,
    DOG_MIN_RELATIVE_AREA,
    Detection,
    Scene,
    foreground,
    read_scene,
    weak_detections,
)
from inference.cascade.faces import crop_face
from inference.model_files.backbones import DETR, Floats

CROP_MARGIN = 1.2
# A lone dog that fills this much is judged on the whole photo, as the heads were taught.
PORTRAIT_MIN_AREA = 0.3
PLAUSIBLE_BREED_PROBABILITY = 0.05
# Below this chance that the photo is of a person, a body with no face is only holding its subject.
FACELESS_PERSON_PROBABILITY = 0.25
# The detector's confidence from which a hunch gets a closer look, and the least share of each side
# of the photo that such a look takes in.
ZOOM_MIN_CONFIDENCE, ZOOM_MIN_SIDE = 0.03, 0.3


@dataclass(frozen=True)
class DetectedSubject:
    kind: Kind
    box: Box
    look: ClassifiedCrop
    framed: bool = False
    """Whether a person's look is of their head already."""


def whole_subject(look: ClassifiedCrop) -> list[DetectedSubject]:
    return (
        []
        if look.opinion.kind is Kind.OTHER
        else [DetectedSubject(look.opinion.kind, WHOLE_PHOTO, look)]
    )


def _is_dog(animal: Detection, look: ClassifiedCrop) -> bool:
    """Adds the two opinions' log-odds. DETR knows no wolf, so it can never insist."""

    def log_odds(probability: float, least: float, most: float) -> float:
        probability = min(max(probability, least), most)
        return math.log(probability / (1 - probability))

    detected = log_odds(animal.confidence, 0.02, 0.9)
    return (
        not look.opinion.not_a_dog
        and detected + log_odds(look.opinion.kinds[Kind.DOG], 1e-3, 0.999) > 0
    )


def _in_context(dog: ClassifiedCrop, whole: ClassifiedCrop) -> ClassifiedCrop:
    """The whole photo's answer, where it is surer than the crop's and plausible for this dog."""
    own, overall = dog.opinion.breeds, whole.opinion.breeds
    fits = whole.opinion.kind is Kind.DOG and own[overall.argmax()] >= PLAUSIBLE_BREED_PROBABILITY
    return whole if fits and overall.max() > own.max() else dog


def _subjects(
    whole: ClassifiedCrop,
    animals: dict[Detection, ClassifiedCrop],
    people: dict[Detection, ClassifiedCrop],
    classifier: TwoPassClassifier,
) -> list[DetectedSubject]:
    found = foreground(
        [a for a, look in animals.items() if _is_dog(a, look)], DOG_MIN_RELATIVE_AREA
    )
    dogs = [DetectedSubject(Kind.DOG, dog.box, _in_context(animals[dog], whole)) for dog in found]
    everyone = [DetectedSubject(Kind.HUMAN, p.box, look, framed=True) for p, look in people.items()]
    faces = [person for person in everyone if person.look.opinion.kind is Kind.HUMAN]
    if not dogs:
        classifier.second_pass([whole])
        if whole.opinion.kind is Kind.DOG and (not everyone or whole.opinion.kinds[Kind.DOG] > 0.9):
            dogs = whole_subject(whole)
    if dogs or faces:  # a hand or a leg beside them is nobody to answer
        return (dogs + faces)[:MAX_SUBJECTS]
    if everyone and whole.opinion.kinds[Kind.HUMAN] >= FACELESS_PERSON_PROBABILITY:
        return everyone[:1]
    return whole_subject(whole)


def _read_closely(image: Image.Image, queries: Floats, classifier: TwoPassClassifier) -> Scene:
    """With no clear dog in sight, runs the detector again around the best hunch of a small one."""
    scene = read_scene(queries)
    if any(animal.confidence >= CLEAR_CONFIDENCE for animal in scene.animals):
        return scene
    places = weak_detections(queries)
    looks = classifier.first_pass([crop(image, place.box, CROP_MARGIN) for place in places])
    for place, look in zip(places, looks, strict=True):
        if place.confidence >= ZOOM_MIN_CONFIDENCE or look.opinion.kind is Kind.DOG:
            window = around(place.box, ZOOM_MIN_SIDE)
            closer = read_scene(classifier.run(DETR, [crop(image, window)])[0]).animals
            dogs = [
                replace(a, box=within(window, a.box))
                for a in closer
                if a.confidence >= CLEAR_CONFIDENCE
            ]
            rest = [a for a in scene.animals if not any(shared_area(a.box, d.box) for d in dogs)]
            return replace(scene, animals=dogs + rest)
    return scene


def find_subjects(
    images: Sequence[Image.Image], wholes: Sequence[ClassifiedCrop], classifier: TwoPassClassifier
) -> list[list[DetectedSubject]]:
    """For each scene, its dogs and then its people, each largest first."""
    subjects = []
    for image, whole, queries in zip(images, wholes, classifier.run(DETR, images), strict=True):
        scene = _read_closely(image, queries, classifier)
        if [area(animal.box) >= PORTRAIT_MIN_AREA for animal in scene.animals] == [True]:
            crops, known = [], [whole]
        else:
            crops, known = [crop(image, animal.box, CROP_MARGIN) for animal in scene.animals], []
        heads = threads.parallel_map(
            crop_face, [crop(image, person.box) for person in scene.people]
        )
        looks = known + classifier.first_pass(crops + heads)
        animals = dict(zip(scene.animals, looks, strict=False))
        people = dict(zip(scene.people, looks[len(animals) :], strict=True))
        classifier.second_pass([*animals.values(), *([whole] if crops else [])])
        subjects.append(_subjects(whole, animals, people, classifier))
    return subjects
