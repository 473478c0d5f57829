"""Why a dog's breed is not sure: a poor photo, close relatives, or no breed that fits."""

from collections.abc import Sequence

import numpy as np

from core.breeds import breeds
from core.verdict import Box, Doubt
from inference.arrays import Floats
from inference.cascade.boxes import area
from inference.cascade.classifier import ClassifiedCrop
from inference.model_files.folder import Label

# A dog is small below this share of the photo, or this many pixels across.
SMALL_DOG_AREA, SMALL_DOG_SIDE = 0.04, 80
# A photo is dark if its lightest twentieth is under this. A black dog in daylight is not.
DARK_QUANTILE, DARK_LEVEL = 0.95, 90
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
    return bool(
        dog.scores.is_turned_away
        or area(box) < SMALL_DOG_AREA
        or max(dog.image.size) < SMALL_DOG_SIDE
        or np.quantile(np.asarray(dog.image.convert("L"))[::4, ::4], DARK_QUANTILE) < DARK_LEVEL
    )
