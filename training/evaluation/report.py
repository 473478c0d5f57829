"""One HTML file that needs nothing beside it."""

import base64
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image, ImageOps

from training.classic.samples import augmentation_samples
from training.data.photo_sets import Photo, PhotoSet
from training.evaluation import charts
from training.evaluation.metrics import Confusion, truth_and_guess
from training.evaluation.predictions import Prediction
from training.evaluation.summary import CONFUSIONS_SHOWN, Evaluation, tables
from training.record import Record

THUMBNAIL = 160
EXAMPLES = 3


@dataclass(frozen=True)
class Thumbnail:
    uri: str
    caption: str


def render(
    evaluation: Evaluation,
    answers: Sequence[Prediction],
    photos: PhotoSet,
    names: Mapping[str, str],
    record: Record | None,
) -> str:
    dogs = [answer for answer in answers if answer.photo.breeds]
    trained = (
        record.photos_per_breed
        if record
        else Counter(photo.breeds[0] for photo in photos.labelled("train"))
    )
    tested = Counter(answer.photo.breeds[0] for answer in dogs)
    pairs = [truth_and_guess(answer) for answer in dogs]
    environment = Environment(
        loader=PackageLoader("training.evaluation"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        evaluation=evaluation,
        tables=tables(evaluation),
        record=record,
        photos=photos,
        names=names,
        trained=trained,
        tested=tested,
        by_count=sorted({*trained, *tested}, key=lambda b: (-trained.get(b, 0), -tested[b], b)),
        views=_augmentation_samples([answer.photo for answer in dogs], record),
        curves=_svg(charts.learning_curves(record.epochs)) if record and record.epochs else None,
        matrix=_svg(charts.confusion_matrix(pairs, names)) if pairs else None,
        calibration=_svg(charts.calibration(bins)) if (bins := evaluation.calibration) else None,
        confused=[
            (pair, *_examples(pair, dogs, photos))
            for pair in evaluation.confusions[:CONFUSIONS_SHOWN]
        ],
    )


def _examples(
    pair: Confusion, dogs: Sequence[Prediction], photos: PhotoSet
) -> tuple[list[Thumbnail], list[Thumbnail]]:
    """Photos that were mistaken, and photos of the breed that they were mistaken for."""
    mistaken = [a for a in dogs if truth_and_guess(a) == (pair.breed, pair.mistaken_for)]
    real = [photo for photo in photos.photos if photo.breeds == (pair.mistaken_for,)]
    return (
        [_thumbnail(a.photo, f"{a.probabilities[0]:.0%} ") for a in mistaken[:EXAMPLES]],
        [_thumbnail(photo) for photo in real[:EXAMPLES]],
    )


def _augmentation_samples(
    dogs: Sequence[Photo], record: Record | None
) -> dict[str, list[Thumbnail]]:
    galleries: dict[str, list[Thumbnail]] = {}
    for recipe, photo, views in augmentation_samples(dogs, record):
        gallery = galleries.setdefault(recipe, [])
        gallery.append(Thumbnail(_jpeg(Image.fromarray(photo)), "the photo"))
        gallery.extend(Thumbnail(_jpeg(Image.fromarray(view)), "") for view in views)
    return galleries


def _thumbnail(photo: Photo, prefix: str = "") -> Thumbnail:
    return Thumbnail(_jpeg(photo.open(THUMBNAIL)), prefix + photo.path.name)


def _jpeg(image: Image.Image) -> str:
    file = io.BytesIO()
    # A fresh image, so that a photo's metadata, such as where it was taken, stays behind.
    square = ImageOps.pad(image, (THUMBNAIL, THUMBNAIL), color="white")
    Image.fromarray(np.asarray(square)).save(file, "JPEG", quality=80)
    return _uri("image/jpeg", file.getvalue())


def _svg(content: bytes) -> str:
    return _uri("image/svg+xml", content)


def _uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
