"""Finds the dogs and people in a scene, and leaves out bystanders."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from core.errors import SetupError
from core.verdict import MAX_SUBJECTS, Box
from inference.arrays import Floats
from inference.cascade.boxes import area, overlap, shared_area
from inference.model_files.backbones import DetectorClasses
from inference.runtimes import LoadedBackbone

SAME_SUBJECT_OVERLAP = 0.55
DOG_MIN_CONFIDENCE, DOG_LIKE_MIN_CONFIDENCE, PERSON_MIN_CONFIDENCE = 0.15, 0.7, 0.85
CLEAR_CONFIDENCE = 0.7
# A box this far inside another is a part of that subject, unless the detector is certain of both.
PART_MIN_SHARE, CERTAIN_CONFIDENCE = 0.85, 0.98
FAINT_DOG_MIN_CONFIDENCE = 0.08
# A subject smaller than this share of the largest of its sort is a bystander.
DOG_MIN_RELATIVE_AREA, PERSON_MIN_RELATIVE_AREA = 0.12, 0.3
PERSON_MIN_AREA = 0.03
WEAK_DETECTIONS, WEAK_DETECTION_MAX_SIDE = 4, 0.25


@dataclass(frozen=True)
class Detection:
    box: Box
    confidence: float
    """That it is a person or, for an animal, that it is a dog."""


@dataclass(frozen=True)
class Detections:
    """What the detector proposes in one picture."""

    animals: list[Detection]
    """They may be dogs, and the classifier decides."""
    people: list[Detection]
    """Largest first, without bystanders."""
    weak_dogs: list[Detection]
    """The small places likeliest to hold a dog. A detector often boxes one that it cannot name."""
    faint_dogs: list[Detection]
    """Every place that may hold a dog, likeliest first. Dogs that touch often get one box."""


def foreground(detections: Sequence[Detection], share: float) -> list[Detection]:
    """Largest first, without those under `share` of the largest one's area."""
    ordered = sorted(detections, key=lambda detection: -area(detection.box))
    return [d for d in ordered if area(d.box) >= share * area(ordered[0].box)][:MAX_SUBJECTS]


def _repeats(new: Detection, surer: Detection) -> bool:
    """Whether it is the same subject or, if doubtful, a group around it or a part of it."""
    inside = shared_area(new.box, surer.box) / min(area(new.box), area(surer.box))
    return (
        overlap(new.box, surer.box) >= SAME_SUBJECT_OVERLAP
        or (inside > 0.5 and new.confidence < CLEAR_CONFIDENCE)
        or (inside > PART_MIN_SHARE and new.confidence < CERTAIN_CONFIDENCE)
    )


def _by_confidence(boxes: Floats, confidences: Floats) -> list[Detection]:
    found = (
        Detection(tuple(boxes[row].tolist()), float(confidences[row]))
        for row in np.argsort(-confidences)
    )
    return [detection for detection in found if area(detection.box) > 0]


def _distinct(boxes: Floats, confidences: Floats) -> list[Detection]:
    kept: list[Detection] = []
    for new in _by_confidence(boxes, confidences):
        if not any(_repeats(new, surer) for surer in kept):
            kept.append(new)
    return kept


def read_detections(queries: Floats, classes: DetectorClasses) -> Detections:
    """Reads one picture's rows: each a box's centre and size, then each class's probability."""
    centres, sizes, probabilities = queries[:, :2], queries[:, 2:4], queries[:, 4:]
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
    dog, person = probabilities[:, classes.dog], probabilities[:, classes.person]
    dog_like = probabilities[:, list(classes.dog_like)].sum(1)
    is_animal = (dog >= DOG_MIN_CONFIDENCE) | (dog_like >= DOG_LIKE_MIN_CONFIDENCE)
    is_person = (person >= PERSON_MIN_CONFIDENCE) & (sizes.prod(1) >= PERSON_MIN_AREA)
    is_faint = dog >= FAINT_DOG_MIN_CONFIDENCE
    small = np.flatnonzero(sizes.max(1) <= WEAK_DETECTION_MAX_SIDE)
    likeliest = small[np.argsort(-dog[small])[:WEAK_DETECTIONS]]
    return Detections(
        animals=_distinct(boxes[is_animal], dog[is_animal])[:MAX_SUBJECTS],
        people=foreground(_distinct(boxes[is_person], person[is_person]), PERSON_MIN_RELATIVE_AREA),
        weak_dogs=_distinct(boxes[likeliest], dog[likeliest]),
        faint_dogs=_by_confidence(boxes[is_faint], dog[is_faint]),
    )


class Detector:
    def __init__(self, backbone: LoadedBackbone) -> None:
        if backbone.spec.classes is None:
            raise SetupError(f"The model names {backbone.spec.id} as its detector, which is none.")
        self._backbone = backbone
        self._classes = backbone.spec.classes

    def __call__(self, images: Sequence[Image.Image]) -> list[Detections]:
        return [read_detections(queries, self._classes) for queries in self._backbone(images)]
