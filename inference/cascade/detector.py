"""Finds the dogs and people in a scene, and leaves out bystanders."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.verdict import MAX_SUBJECTS, Box
from inference.cascade.boxes import area, overlap, shared_area
from inference.model_files.backbones import Floats

# COCO's class numbers. DETR often takes an odd dog for a cat, a sheep, a bear or a teddy bear.
PERSON, DOG, DOG_LIKE = 1, 18, [17, 18, 20, 23, 88]

SAME_SUBJECT_OVERLAP = 0.55
CLEAR_CONFIDENCE = 0.7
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
class Scene:
    """Each largest first. The animals may be dogs; a closer look decides."""

    animals: list[Detection]
    people: list[Detection]


def foreground(detections: Sequence[Detection], share: float) -> list[Detection]:
    ordered = sorted(detections, key=lambda detection: -area(detection.box))
    return [d for d in ordered if area(d.box) >= share * area(ordered[0].box)][:MAX_SUBJECTS]


def _repeats(new: Detection, surer: Detection) -> bool:
    """A doubtful box around or inside a surer one is a group of dogs, or a part of one."""
    nested = shared_area(new.box, surer.box) > min(area(new.box), area(surer.box)) / 2
    return overlap(new.box, surer.box) >= SAME_SUBJECT_OVERLAP or (
        nested and new.confidence < CLEAR_CONFIDENCE
    )


def _distinct(boxes: Floats, confidences: Floats) -> list[Detection]:
    kept: list[Detection] = []
    for row in np.argsort(-confidences):
        left, top, right, bottom = boxes[row].tolist()
        new = Detection((left, top, right, bottom), float(confidences[row]))
        if area(new.box) > 0 and not any(_repeats(new, surer) for surer in kept):
            kept.append(new)
    return kept


def _boxes(queries: Floats) -> Floats:
    centres, sizes = queries[:, :2], queries[:, 2:4]
    boxes: Floats = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
    return boxes


def weak_detections(queries: Floats) -> list[Detection]:
    """The small places likeliest to hold a dog. DETR often boxes one that it cannot name."""
    small = queries[queries[:, 2:4].max(1) <= WEAK_DETECTION_MAX_SIDE]
    likeliest = small[np.argsort(-small[:, 4 + DOG])[:WEAK_DETECTIONS]]
    return _distinct(_boxes(likeliest), likeliest[:, 4 + DOG])


def read_scene(queries: Floats) -> Scene:
    boxes, sizes, classes = _boxes(queries), queries[:, 2:4], queries[:, 4:]
    animal = (classes[:, DOG] >= 0.15) | (classes[:, DOG_LIKE].sum(1) >= 0.7)
    person = (classes[:, PERSON] >= 0.85) & (sizes.prod(1) >= PERSON_MIN_AREA)
    return Scene(
        animals=_distinct(boxes[animal], classes[animal, DOG])[:MAX_SUBJECTS],
        people=foreground(
            _distinct(boxes[person], classes[person, PERSON]), PERSON_MIN_RELATIVE_AREA
        ),
    )
