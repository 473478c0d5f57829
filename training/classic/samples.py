"""Samples of the classic recipes' augmentation, for the report."""

from collections.abc import Sequence

import numpy as np

from inference.arrays import Pixels
from training.classic.batches import shrink
from training.classic.recipes import RECIPES, SCRATCH, SCRATCH_AUGMENTED, TRANSFER
from training.data.photo_sets import Photo, sample
from training.record import Record

VIEWS = 6


def augmentation_samples(
    dogs: Sequence[Photo], record: Record | None
) -> list[tuple[str, Pixels, list[Pixels]]]:
    """A recipe's name, a photo and random views of it, for each of three photos.

    The recipe is the model's own. If it has no augmentation, it is each classic recipe in turn.
    """
    recipes = [SCRATCH, SCRATCH_AUGMENTED, TRANSFER]
    if record and record.augmented and record.recipe in RECIPES:
        recipes = [RECIPES[record.recipe]] * len(recipes)
    samples, rng = [], np.random.default_rng(0)
    for recipe, photo in zip(recipes, sample(dogs, len(recipes), lambda _: None), strict=False):
        sizes, augmentation = recipe.network.preprocessing, recipe.augmentation
        pixels = shrink(photo.open(sizes.resize), sizes.resize)
        views = [augmentation.view(pixels, sizes.crop, rng) for _ in range(VIEWS) if augmentation]
        samples.append((recipe.name, pixels, views))
    return samples
