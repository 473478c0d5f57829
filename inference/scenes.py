"""The subjects of a scene: the detector proposes them, and the judge looks at each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from PIL import Image

from core.verdict import MAX_SUBJECTS, WHOLE_PHOTO, Box, Kind
from inference import cores
from inference.backbones import DETR, Floats
from inference.boxes import area, around, crop, shared_area, within
from inference.detector import (
    DOUBTFUL,
    FOREGROUND_DOG,
    Detection,
    Scene,
    foreground,
    hunches,
    read_scene,
)
from inference.faces import head
from inference.judge import Judge, Look

MARGIN = 1.2
# A lone dog that fills this much is judged on the whole photo, as the heads were taught.
FILLS_THE_PHOTO = 0.3
PLAUSIBLE = 0.05
# Below this chance that the photo is of a person, a body with no face is only holding its subject.
FACELESS_PERSON = 0.25
# The detector's confidence from which a hunch gets a closer look, and the least share of each side
# of the photo that such a look takes in.
FAINT, CLOSER_LOOK = 0.03, 0.3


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
    if everyone and whole.opinion.kinds[Kind.HUMAN] >= FACELESS_PERSON:
        return everyone[:1]
    return whole_subject(whole)


def _read_closely(image: Image.Image, queries: Floats, judge: Judge) -> Scene:
    """With no clear dog in sight, runs the detector again around the best hunch of a small one."""
    scene = read_scene(queries)
    if any(animal.confidence >= DOUBTFUL for animal in scene.animals):
        return scene
    places = hunches(queries)
    looks = judge.glance([crop(image, place.box, MARGIN) for place in places])
    for place, look in zip(places, looks, strict=True):
        if place.confidence >= FAINT or look.opinion.kind is Kind.DOG:
            window = around(place.box, CLOSER_LOOK)
            closer = read_scene(judge.run(DETR, [crop(image, window)])[0]).animals
            dogs = [
                replace(a, box=within(window, a.box)) for a in closer if a.confidence >= DOUBTFUL
            ]
            rest = [a for a in scene.animals if not any(shared_area(a.box, d.box) for d in dogs)]
            return replace(scene, animals=dogs + rest)
    return scene


def find_subjects(
    images: Sequence[Image.Image], wholes: Sequence[Look], judge: Judge
) -> list[list[Sighting]]:
    """For each scene, its dogs and then its people, each largest first."""
    subjects = []
    for image, whole, queries in zip(images, wholes, judge.run(DETR, images), strict=True):
        scene = _read_closely(image, queries, judge)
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
