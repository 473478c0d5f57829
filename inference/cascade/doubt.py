"""Why a dog's breed is not sure: a poor photo, close relatives, or no breed that fits."""

from collections.abc import Sequence

import cv2
import numpy as np

from core.breeds import breeds
from core.verdict import Box, Doubt
from inference.arrays import Floats, Pixels
from inference.cascade.boxes import area
from inference.cascade.classifier import ClassifiedCrop
from inference.model_files.folder import Label

# A dog is small below this share of the photo, or this many pixels across.
SMALL_DOG_AREA, SMALL_DOG_SIDE = 0.04, 80
# A photo is dark if its lightest twentieth is under this. A black dog in daylight is not.
DARK_QUANTILE, DARK_LEVEL = 0.95, 90
# It is blurred if its edges at this size are this much weaker than at a quarter of it. In 99 of
# 100 ordinary photos they are over 0.75 times as strong.
SHARPNESS_SIDE, BLURRED_EDGE_RATIO = 160, 0.6
FAMILY_MIN_PROBABILITY, GOOD_FIT_PROBABILITY = 0.7, 0.6


class DoubtReader:
    def __init__(self, labels: Sequence[Label]) -> None:
        known = [breeds().get(label.id) for label in labels]
        self._families = np.array([(breed and breed.family) or "" for breed in known])

    def __call__(self, dog: ClassifiedCrop, box: Box) -> Doubt | None:
        """None where one breed fits, only not well enough to be sure."""
        if dog.scores.cross:
            return Doubt.MIX
        if _is_poor_photo(dog, box):
            return Doubt.POOR_PHOTO
        if self._is_of_one_family(dog.scores.breeds):
            return Doubt.RELATIVES
        return Doubt.MIX if dog.scores.breeds.max() < GOOD_FIT_PROBABILITY else None

    def _is_of_one_family(self, probabilities: Floats) -> bool:
        first, second = self._families[np.argsort(-probabilities, kind="stable")[:2]]
        together = probabilities[self._families == first].sum()
        return bool(first and first == second and together >= FAMILY_MIN_PROBABILITY)


def _is_poor_photo(dog: ClassifiedCrop, box: Box) -> bool:
    if dog.scores.is_turned_away or area(box) < SMALL_DOG_AREA:
        return True
    grey = np.asarray(dog.image.convert("L"))
    return bool(
        max(grey.shape) < SMALL_DOG_SIDE
        or np.quantile(grey[::4, ::4], DARK_QUANTILE) < DARK_LEVEL
        or _is_blurred(grey)
    )


def _is_blurred(grey: Pixels) -> bool:
    """By its sharpest edge, so that a sharp dog before a soft background is not."""
    scale = min(1, SHARPNESS_SIDE / min(grey.shape))
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    fine, coarse = (
        np.abs(cv2.Laplacian(each, cv2.CV_16S)).max()
        for each in (small, cv2.pyrDown(cv2.pyrDown(small)))
    )
    return bool(fine < BLURRED_EDGE_RATIO * coarse)
