"""The subjects of a scene: the detector proposes them, and the judge looks at each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from core.verdict import MAX_SUBJECTS, WHOLE_PHOTO, Box, Kind
from inference import cores
from inference.backbones import DETECTOR
from inference.boxes import area, crop
from inference.detector import FOREGROUND_DOG, Detection, foreground, read_scene
from inference.faces import head
from inference.judge import Judge, Look

MARGIN = 1.2
# A lone dog that fills this much is judged on the whole photo, as the heads were taught.
FILLS_THE_PHOTO = 0.3
PLAUSIBLE = 0.05


@dataclass(frozen=True)
class Sighting:
    kind: Kind
    box: Box
    look: Look
    framed: bool = False
    """Whether a person's look is of their head already."""


def whole_subject(look: Look) -> list[Sighting]:
    return (
        [] if look.opinion.kind is Kind.OTHER else [Sighting(look.opinion.kind, WHOLE_PHOTO, look)]
    )


def _is_dog(animal: Detection, look: Look) -> bool:
    """Adds the two opinions' log-odds. DETR knows no wolf, so it can never insist."""

    def log_odds(chance: float, least: float, most: float) -> float:
        chance = min(max(chance, least), most)
        return math.log(chance / (1 - chance))

    detected = log_odds(animal.confidence, 0.02, 0.9)
    return (
        not look.opinion.not_a_dog
        and detected + log_odds(look.opinion.kinds[Kind.DOG], 1e-3, 0.999) > 0
    )


def _in_context(dog: Look, whole: Look) -> Look:
    """The whole photo's answer, where it is surer than the crop's and plausible for this dog."""
    own, overall = dog.opinion.breeds, whole.opinion.breeds
    fits = whole.opinion.kind is Kind.DOG and own[overall.argmax()] >= PLAUSIBLE
    return whole if fits and overall.max() > own.max() else dog


def _subjects(
    whole: Look, animals: dict[Detection, Look], people: dict[Detection, Look], judge: Judge
) -> list[Sighting]:
    found = foreground([a for a, look in animals.items() if _is_dog(a, look)], FOREGROUND_DOG)
    dogs = [Sighting(Kind.DOG, dog.box, _in_context(animals[dog], whole)) for dog in found]
    everyone = [Sighting(Kind.HUMAN, p.box, look, framed=True) for p, look in people.items()]
    faces = [person for person in everyone if person.look.opinion.kind is Kind.HUMAN]
    if not dogs:
        judge.reconsider([whole])
        if whole.opinion.kind is Kind.DOG and (not everyone or whole.opinion.kinds[Kind.DOG] > 0.9):
            dogs = whole_subject(whole)
    if dogs or faces:  # a hand or a leg beside them is nobody to answer
        return (dogs + faces)[:MAX_SUBJECTS]
    return everyone[:1] if everyone and not whole.opinion.not_a_dog else whole_subject(whole)


def find_subjects(
    images: Sequence[Image.Image], wholes: Sequence[Look], judge: Judge
) -> list[list[Sighting]]:
    """For each scene, its dogs and then its people, each largest first."""
    scenes = [read_scene(queries) for queries in judge.run(DETECTOR, images)]
    subjects = []
    for image, whole, scene in zip(images, wholes, scenes, strict=True):
        if [area(animal.box) >= FILLS_THE_PHOTO for animal in scene.animals] == [True]:
            crops, known = [], [whole]
        else:
            crops, known = [crop(image, animal.box, MARGIN) for animal in scene.animals], []
        heads = cores.spread(head, [crop(image, person.box) for person in scene.people])
        looks = known + judge.glance(crops + heads)
        animals = dict(zip(scene.animals, looks, strict=False))
        people = dict(zip(scene.people, looks[len(animals) :], strict=True))
        judge.reconsider([*animals.values(), *([whole] if crops else [])])
        subjects.append(_subjects(whole, animals, people, judge))
    return subjects
