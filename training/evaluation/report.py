"""One HTML file that needs nothing beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from core.thumbnails import THUMBNAIL_SIDE, data_uri, thumbnail_uri
from core.verdict import Doubt, Kind
from training.data.photo_sets import Photo, PhotoSet, sample
from training.evaluation import charts, findings
from training.evaluation.findings import Measured
from training.evaluation.metrics import Confusion, truth_and_guess
from training.evaluation.predictions import Prediction
from training.evaluation.summary import CONFUSIONS_SHOWN, Evaluation, tables
from training.evaluation.terms import TERMS
from training.record import Epoch
lazy from training.classic.samples import augmentation_samples

EXAMPLES = 3
MOST_SUSPECTS = 60
GALLERY_PHOTOS = 6
GALLERIES = {Kind.DOG: "Dogs", Kind.HUMAN: "People", Kind.OTHER: "Neither"}


@dataclass(frozen=True)
class Thumbnail:
    uri: str
    caption: str = ""
    answer: str = ""
    is_wrong: bool = False


def render(
    evaluation: Evaluation,
    model: Measured,
    others: Sequence[Measured],
    shipped: Measured | None,
    photos: PhotoSet,
    names: Mapping[str, str],
) -> str:
    dogs, record = model.dogs, model.record
    pairs = [truth_and_guess(answer) for answer in dogs]
    suspects = findings.suspects(model, shipped)
    runs = {m.name: m.record for m in (model, *others) if m.record and m.record.epochs}
    has_bins = evaluation.calibration and len(dogs) >= findings.ENOUGH_PHOTOS
    augmented = record.recipe if record and record.augmented else None
    views = augmentation_samples([dog.photo for dog in dogs], augmented) if augmented else []
    environment = Environment(
        loader=PackageLoader("training.evaluation"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        evaluation=evaluation,
        model=model,
        shipped=shipped,
        tables=tables(evaluation),
        terms=TERMS,
        photos=photos,
        names=names,
        by_breed=findings.by_breed(model, shipped),
        enough_of_a_breed=findings.ENOUGH_PHOTOS_OF_A_BREED,
        suspect_count=len(suspects),
        suspects=[
            replace(_answered(dog, names), is_wrong=False) for dog in suspects[:MOST_SUSPECTS]
        ],
        runs=runs,
        curves=_curves({name: run.epochs for name, run in runs.items()}),
        views=[Thumbnail(thumbnail_uri(view)) for row in views for view in row],
        matrix=_svg(charts.confusion_matrix(pairs, names)) if len(set(pairs)) > 1 else None,
        calibration=_svg(charts.calibration(evaluation.calibration)) if has_bins else None,
        confused=[
            (pair, *_examples(pair, dogs, photos))
            for pair in evaluation.confusions[:CONFUSIONS_SHOWN]
        ],
        galleries=_galleries(model.answers, names),
    )


def _curves(runs: Mapping[str, Sequence[Epoch]]) -> str | None:
    if len(runs) > 1:
        return _svg(charts.validation_curves(runs))
    return next((_svg(charts.learning_curves(epochs)) for epochs in runs.values()), None)


def _examples(
    pair: Confusion, dogs: Sequence[Prediction], photos: PhotoSet
) -> tuple[list[Thumbnail], list[Thumbnail]]:
    """Photos that were mistaken, and photos of the breed that they were mistaken for."""
    mistaken = [a for a in dogs if truth_and_guess(a) == (pair.breed, pair.mistaken_for)]
    real = [photo for photo in photos.photos if photo.breeds == (pair.mistaken_for,)]
    return (
        [_thumbnail(a.photo, f"{a.probabilities[0]:.0%}") for a in mistaken[:EXAMPLES]],
        [_thumbnail(photo) for photo in real[:EXAMPLES]],
    )


def _galleries(
    answers: Sequence[Prediction], names: Mapping[str, str]
) -> dict[str, list[Thumbnail]]:
    """A fixed sample of each kind of photo, chosen with no regard to the answers."""
    chosen = set(sample([a.photo for a in answers], GALLERY_PHOTOS, lambda photo: photo.kind))
    shown = [answer for answer in answers if answer.photo in chosen]
    galleries = {
        title: [_answered(answer, names) for answer in shown if answer.photo.kind is kind]
        for kind, title in GALLERIES.items()
    }
    return {title: pictures for title, pictures in galleries.items() if pictures}


def _answered(answer: Prediction, names: Mapping[str, str]) -> Thumbnail:
    photo = answer.photo
    if answer.kind is Kind.HUMAN:
        said = f"A person, who looks like: {names[answer.breeds[0]]}"
    elif answer.kind is not Kind.DOG:
        said = "Neither a dog nor a person"
    elif answer.doubt is Doubt.UNFAMILIAR:
        said = "A dog unlike those that it knows"
    else:
        said = f"{names[answer.breeds[0]]}, {answer.probabilities[0]:.0%}"
    is_right = answer.right_within(1) if photo.breeds else answer.kind is photo.kind
    label = " or ".join(names[breed] for breed in photo.breeds[:EXAMPLES])
    caption = f"Labelled {label}\n" if label else ""
    return Thumbnail(_uri(photo), caption + str(Path(*photo.path.parts[-3:])), said, not is_right)


def _thumbnail(photo: Photo, answer: str = "") -> Thumbnail:
    return Thumbnail(_uri(photo), photo.path.name, answer)


def _uri(photo: Photo) -> str:
    return thumbnail_uri(photo.open(THUMBNAIL_SIDE))


def _svg(content: bytes) -> str:
    return data_uri("image/svg+xml", content)
