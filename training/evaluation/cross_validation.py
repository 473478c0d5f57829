"""Measures a recipe on all of a small photo set: each photo by a model that never saw it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from core.settings import Settings
from inference.loading import load_recognizer
from training.data.photo_sets import Photo, PhotoSet
from training.evaluation.predictions import Prediction, predict
from training.heads import train as heads
from training.heads.adding import add_photos
from training.record import Record
from training.saving import save_model

FOLDS = 5


def folds_of(dogs: Sequence[Photo]) -> list[list[Photo]]:
    """Deals out each label's pictures. One dog's photos stay together, and a copy is dropped.

    A label's only picture is in no fold, since a model without it could not know the label.
    """
    in_order = sorted(dogs, key=lambda dog: (dog.breeds, dog.digest))
    labels: dict[object, dict[object, list[Photo]]] = defaultdict(lambda: defaultdict(list))
    for dog in {dog.picture: dog for dog in in_order}.values():
        labels[dog.breeds][dog.traits.individual or dog.picture].append(dog)
    units = [unit for label in labels.values() if len(label) > 1 for unit in label.values()]
    folds: list[list[Photo]] = [[] for _ in range(FOLDS)]
    for fold, unit in zip(cycle(folds), units):
        fold += unit
    return [fold for fold in folds if fold]


def cross_validate(
    photos: PhotoSet, record: Record, settings: Settings, degradation: str | None
) -> list[Prediction]:
    """Trains as `record` says without each fold in turn, and answers it on the worker's path."""
    fit = add_photos if record.adds else heads.fit
    answers = []
    for fold in folds_of(photos.photos):
        held_out = {dog.picture for dog in fold}
        rest = (replace(dog, split="train") for dog in photos.photos if dog.picture not in held_out)
        model = fit(photos.keeping(rest), settings, recipe=record.recipe, seed=record.seed)
        with TemporaryDirectory(prefix="dogbot-") as folder:
            save_model(Path(folder), replace(model, files={}))
            recognizer = load_recognizer(settings.model_copy(update={"model": folder}), warm=False)
            answers += predict(recognizer, fold, degradation)[0]
    return answers
