"""Frames a doubtful photo anew: out of a screenshot, out of a panorama, and the right way up."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.verdict import WHOLE_PHOTO, Box, Kind
from inference.arrays import softmax
from inference.batches import in_one_batch
from inference.cascade.boxes import area, crop
from inference.cascade.classifier import ClassifiedCrop, Classifier
from inference.cascade.decoded_photo import DecodedPhoto
from inference.cascade.heads import Linear
from inference.cascade.screenshots import photo_area_on_wide_screen
from inference.threads import parallel_map

PANORAMA_MIN_ASPECT = 2.2
# In short sides of a panorama: how far its windows lie apart, and what is kept of it.
WINDOW_STEP, WINDOW_MARGIN, MIN_KEPT_LENGTH = 1 / 3, 0.15, 1.2
MAX_WINDOWS = 24
# The best window's least probability of a subject, and the share of it that others need.
WINDOW_MIN_PROBABILITY, WINDOW_MIN_SHARE = 0.4, 0.85
# A photo is tried other ways up below this probability of being upright as it is, and is turned
# if another way's log-odds are better by the margin. Few photos are sideways, and dogs lie down.
UPRIGHT_PROBABILITY, TURN_MIN_MARGIN = 0.5, 3.0


@dataclass(frozen=True)
class Framed:
    """A photo, with the scores of the part of it that is looked at."""

    photo: DecodedPhoto
    whole: ClassifiedCrop


def _is_panorama(framed: Framed) -> bool:
    return max(framed.photo.image.size) >= PANORAMA_MIN_ASPECT * min(framed.photo.image.size)


def _as_scene(framed: Framed) -> Framed:
    scores = replace(framed.whole.scores, scene_odds=math.inf)
    return replace(framed, whole=replace(framed.whole, scores=scores))


class Framer:
    def __init__(self, classifier: Classifier, orientation: Linear) -> None:
        self._classifier = classifier
        self._orientation = orientation

    def __call__(self, photos: Sequence[Framed]) -> list[Framed]:
        framed = self._cropped(photos, self._in_screenshot)
        # What is kept of a panorama may still be wide, and the detector frames a dog more closely.
        framed = [
            _as_scene(after) if _is_panorama(before) and self._is_doubtful(after) else after
            for before, after in zip(framed, self._cropped(framed, self._in_panorama), strict=True)
        ]
        others = [
            [each.photo.turned(turns) for turns in (1, 2, 3)] if self._may_be_turned(each) else []
            for each in framed
        ]
        turned = in_one_batch(self._classified, others)
        return [
            self._upright([each, *ways]) if ways else each
            for each, ways in zip(framed, turned, strict=True)
        ]

    def _classified(self, photos: Sequence[DecodedPhoto]) -> list[Framed]:
        scored = self._classifier.first_pass([photo.image for photo in photos])
        return list(map(Framed, photos, scored, strict=True))

    def _is_doubtful(self, framed: Framed) -> bool:
        scores = framed.whole.scores
        return scores.is_scene or scores.kind is Kind.OTHER or self._classifier.is_in_doubt(scores)

    def _cropped(self, photos: Sequence[Framed], find: Callable[[Framed], Box]) -> list[Framed]:
        boxes = {
            place: box
            for place, framed in enumerate(photos)
            if self._is_doubtful(framed) and area(box := find(framed)) < 1
        }
        parts = parallel_map(lambda place: photos[place].photo.cropped(boxes[place]), list(boxes))
        new = dict(zip(boxes, self._classified(parts), strict=True))
        return [new.get(place, framed) for place, framed in enumerate(photos)]

    def _in_screenshot(self, framed: Framed) -> Box:
        photo = framed.photo
        return photo_area_on_wide_screen(photo.image) if photo.area == WHOLE_PHOTO else WHOLE_PHOTO

    def _in_panorama(self, framed: Framed) -> Box:
        """The stretch of a panorama in which square windows show dogs or, failing that, people."""
        if not _is_panorama(framed):
            return WHOLE_PHOTO
        image = framed.photo.image
        length = max(image.size) / min(image.size)

        def stretch(start: float, end: float) -> Box:
            first, last = max(0, start / length), min(1, end / length)
            return (first, 0, last, 1) if image.width > image.height else (0, first, 1, last)

        count = min(MAX_WINDOWS, round((length - 1) / WINDOW_STEP) + 1)
        centres = np.linspace(0.5, length - 0.5, count)
        windows = self._classifier.first_pass(
            [crop(image, stretch(centre - 0.5, centre + 0.5)) for centre in centres.tolist()]
        )
        for kind in Kind.DOG, Kind.HUMAN:
            probabilities = np.array([window.scores.kinds[kind] for window in windows])
            if probabilities.max() >= WINDOW_MIN_PROBABILITY:
                found = centres[probabilities >= WINDOW_MIN_SHARE * probabilities.max()].tolist()
                start = 0 if found[0] == centres[0] else found[0] - WINDOW_MARGIN
                end = length if found[-1] == centres[-1] else found[-1] + WINDOW_MARGIN
                widening = max(0, MIN_KEPT_LENGTH - (end - start)) / 2
                return stretch(start - widening, end + widening)
        return WHOLE_PHOTO

    def _may_be_turned(self, framed: Framed) -> bool:
        upright = softmax(self._orientation(framed.whole.first_inputs[None]))[0, 0]
        return bool(upright < UPRIGHT_PROBABILITY) and self._is_doubtful(framed)

    def _upright(self, ways: Sequence[Framed]) -> Framed:
        """Of a photo as it came and turned one to three times, the one that is upright."""
        scores = self._orientation(np.stack([way.whole.first_inputs for way in ways]))
        # If way k is upright, way j has been turned j - k times. All four views vote on each k.
        votes = np.array([np.roll(scores, k, axis=0).trace() for k in (0, -1, -2, -3)])
        return ways[int(votes.argmax())] if votes.max() - votes[0] >= TURN_MIN_MARGIN else ways[0]
