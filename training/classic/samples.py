"""Samples of a classic recipe's augmentation, for the report."""

from collections.abc import Sequence

import torch
from PIL import Image

from training.classic.loaders import shrunk
from training.classic.recipes import RECIPES
from training.data.photo_sets import Photo, sample

PHOTOS, VIEWS = 3, 6


def augmentation_samples(dogs: Sequence[Photo], recipe_name: str) -> list[list[Image.Image]]:
    """A row for each of three photos: the photo, and then random views of it."""
    if (recipe := RECIPES.get(recipe_name)) is None:
        return []
    side = recipe.network.preprocessing.resize
    images = [shrunk(photo, side) for photo in sample(dogs, PHOTOS, lambda _: None)]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return [[image, *(recipe.augmentation(image) for _ in range(VIEWS))] for image in images]
