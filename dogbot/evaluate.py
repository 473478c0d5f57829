"""`dogbot evaluate`: measures DOGBOT_MODEL on labelled photos, along the worker's own path."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from core.errors import SetupError
from core.settings import Settings
from core.verdict import Kind
from dogbot.photo_options import add_photo_options, data_names, read_photos, require_train_extra
from dogbot.terminal import positive, printable
from inference.recognizer import Recognizer
lazy from inference.classic.pipeline import ClassicRecognizer
lazy from inference.loading import load_recognizer, model_path
lazy from training.classic.checks import measure_checks
lazy from training.data.folder_formats import Split
lazy from training.data.photo_sets import Photo, PhotoSet, familiar_breeds, sample
lazy from training.evaluation import report
lazy from training.evaluation.metrics import Metrics
lazy from training.evaluation.predictions import predict, with_resized
lazy from training.evaluation.summary import CONFUSIONS_SHOWN, Evaluation, evaluate, tables
lazy from training.record import Record, mark, read_record

SPLITS: tuple[Split, ...] = ("test", "valid", "train")
DEGRADATIONS = (
    "dim",
    "blur",
    "tilt",
    "recompress",
    "resize",
    "sideways",
    "panorama",
    "laptop",
    "tablet",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_photo_options(parser)
    parser.add_argument(
        "--report",
        type=Path,
        default=Path("dogbot-report.html"),
        metavar="FILE",
        help="where to write the HTML report (default: %(default)s)",
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="also write the figures and each photo's answer"
    )
    parser.add_argument(
        "--split",
        choices=SPLITS,
        help="measure this split, even on photos that the model has learnt from",
    )
    parser.add_argument(
        "--sets", nargs="+", metavar="SET", help="measure only these sets of an index.csv"
    )
    parser.add_argument(
        "--sample", type=positive, metavar="N", help="at most N photos of each set, always the same"
    )
    parser.add_argument("--degrade", choices=DEGRADATIONS, help="spoil or reframe each photo first")


def main(args: argparse.Namespace, settings: Settings) -> None:
    for path in filter(None, (args.report, args.json)):
        if path.is_dir() or not path.parent.is_dir():
            raise SetupError(f"Cannot write {path}. Name a file in a folder that exists.")
    require_train_extra()

    record = read_record(model_path(settings))
    # A split that is asked for by name is carved as it was for training.
    seed = record.seed if record else 0
    photos = read_photos(args, settings, for_training=args.split is not None, seed=seed)
    chosen, notes = _choose(photos, record, args)
    familiar = familiar_breeds(args.data)
    recognizer = load_recognizer(settings)
    answers, known = predict(recognizer, chosen, args.degrade)
    if not args.degrade:
        answers = with_resized(recognizer, answers)
    named = {breed for answer in answers for breed in answer.dog_breeds}
    unknown = sum(named.isdisjoint(photo.breeds) for photo in chosen if photo.breeds)
    if unknown:
        notes.append(f"Photos of breeds that the model never named count as wrong: {unknown:,}.")
    is_classic = settings.model == "classic"
    evaluation = evaluate(
        recognizer.model_id,
        answers,
        udacity_only=args.udacity_breeds,
        familiar=familiar,
        checks=_classic_checks(recognizer, chosen, args.degrade) if is_classic else {},
        notes=notes,
    )
    names = {label.id: label.name for label in photos.labels} | known
    _show(evaluation, names)
    if args.json:
        _write(args.json, evaluation.model_dump_json(indent=1))
    _write(args.report, report.render(evaluation, answers, photos, names, record))


def _choose(
    photos: PhotoSet, record: Record | None, args: argparse.Namespace
) -> tuple[list[Photo], list[str]]:
    """The photos to measure on, and what a reader of the figures must know about them."""

    chosen: list[Photo] = []
    notes = []
    for kind in Kind:
        for split in [args.split] if args.split else SPLITS:
            if found := photos.select(split, kind=kind):
                chosen += found
                if split != "test":
                    notes.append(f"The {kind} photos are those of the {split} split.")
                break
    if args.sets:
        chosen = _only_sets(chosen, args.sets)
    if record and not args.split:
        seen = set(record.seen.split())
        unseen = [photo for photo in chosen if mark(photo) not in seen]
        if left_out := len(chosen) - len(unseen):
            notes.append(f"Photos left out for having been used in training: {left_out:,}.")
        chosen = unseen
    if not chosen:
        raise SetupError(
            f"{data_names(args)} has no photos to measure on. {' '.join(notes)} "
            "Add a test split, or choose another with --split."
        )
    if args.sample:
        chosen = sample(chosen, args.sample, lambda photo: photo.set)
        notes.append(f"A fixed sample of at most {args.sample:,} photos of each set.")
    if args.degrade:
        notes.append(f"Each photo was degraded first: {args.degrade}.")
    return chosen, notes


def _only_sets(photos: Sequence[Photo], wanted: Sequence[str]) -> list[Photo]:
    present = sorted({photo.set for photo in photos})
    if missing := [name for name in wanted if name not in present]:
        raise SetupError(f"There is no set {missing[0]!r}. Choose from: {', '.join(present)}.")
    return [photo for photo in photos if photo.set in wanted]


def _classic_checks(
    recognizer: Recognizer, photos: Sequence[Photo], degradation: str | None
) -> dict[str, Metrics]:
    """The classic pipeline's two detectors alone. Only that model needs torchvision imported."""

    assert isinstance(recognizer, ClassicRecognizer)
    return measure_checks(recognizer, photos, degradation)


def _show(evaluation: Evaluation, names: dict[str, str]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 120
    console.print(f"{evaluation.model} on {len(evaluation.answers):,} photos", style="bold")
    for line in *evaluation.notes, "Brackets hold 95% intervals.":
        console.print(line)
    for table in tables(evaluation):
        shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, column in enumerate(table.columns):
            shown.add_column(column, justify="right" if index else "left", overflow="fold")
        for row in table.rows:
            shown.add_row(*(Text(printable(cell)) for cell in row))
        console.print(f"\n{table.title}", style="bold")
        console.print(shown)
    if evaluation.confusions:
        console.print("\nMost confused", style="bold")
    for pair in evaluation.confusions[:CONFUSIONS_SHOWN]:
        line = f"{pair.count:4}  {names[pair.breed]} taken for {names[pair.mistaken_for]}"
        console.print(printable(line))
    console.print()


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise SetupError(f"Could not write {path} ({error.strerror}). Name another.") from error
    print(f"Wrote {path}.")
