"""`dogbot evaluate`: measures a model on labelled photos, along the worker's own path."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from core.breeds import breeds
from core.errors import SetupError
from core.model_labels import SHIPPED_NAMES
from core.settings import Settings
from dogbot.outputs import check_output, check_report, write_output
from dogbot.photo_options import add_photo_options, data_names, read_photos, require_train_extra
from dogbot.terminal import add_model_option, note, positive, printable
from inference.recognizer import Recognizer
lazy from inference.assembly import model_path
lazy from inference.classic.pipeline import ClassicRecognizer
lazy from inference.loading import load_recognizer
lazy from inference.model_files.folder import Manifest, read_model
lazy from training.classic.checks import measure_checks
lazy from training.data.photo_sets import Photo, PhotoSet, familiar_breeds, sample, udacity_breeds
lazy from training.evaluation import report
lazy from training.evaluation.comparison import baseline, measure, seen_in_training
lazy from training.evaluation.cross_validation import cross_validate, folds_of
lazy from training.evaluation.findings import Measured, suspects, verdict
lazy from training.evaluation.metrics import Metrics
lazy from training.evaluation.predictions import Prediction, predict, with_resized
lazy from training.evaluation.selection import Selection, select
lazy from training.evaluation.summary import (
    CONFUSIONS_SHOWN,
    Evaluation,
    evaluate,
    is_udacity_set,
    tables,
)
lazy from training.record import mark, read_record

FEW_TEST_PHOTOS, MOST_CROSS_VALIDATED = 100, 1000
FIRST_FORMAT_THAT_REFITS = 3  # earlier releases fitted their heads otherwise
CROSS_VALIDATED = (
    "The dogs were cross-validated: each was answered by a model that was trained in the same way "
    "on the other four fifths. Several photos of one dog flatter the figures."
)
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
    add_model_option(parser)
    add_photo_options(parser)
    parser.add_argument(
        "--compare",
        nargs="+",
        default=[],
        metavar="MODEL",
        help="also measure these on the same photos, and show them side by side",
    )
    parser.add_argument(
        "--no-baseline", action="store_true", help="do not measure the shipped model beside it"
    )
    parser.add_argument(
        "--no-cross-validation",
        action="store_true",
        help="measure on the test photos alone, however few",
    )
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
        choices=("test", "valid", "train"),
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
    check_report(args.report)
    if args.json:
        check_output(args.json)
    require_train_extra()

    settings = _with_model(settings, args.model or settings.model)
    folders = {
        name: model_path(_with_model(settings, name)) for name in (settings.model, *args.compare)
    }
    manifests = {name: read_model(folder).manifest for name, folder in folders.items()}
    records = {name: read_record(folder) for name, folder in folders.items()}
    manifest, record = manifests[settings.model], records[settings.model]
    # A split that is asked for by name is carved as it was for training.
    photos = read_photos(
        args,
        settings,
        for_training=args.split is not None,
        seed=record.seed if record else 0,
        new_ids={label.id for label in manifest.breeds},
    )
    seen = {each for record in filter(None, records.values()) for each in record.seen.split()}
    chosen = _choose(photos, seen, args)
    familiar = familiar_breeds(args.data)

    answers: list[Prediction] = []
    if record and (small := _small_set(photos, chosen, manifest, seen, args, settings)):
        note(f"Too few test photos, so cross-validating on all {len(small.photos):,}.")
        answers = cross_validate(small, record, settings, args.degrade)
        chosen = Selection(
            [photo for photo in chosen.photos if not photo.breeds], [CROSS_VALIDATED]
        )
    elif not chosen.photos:
        raise SetupError(
            f"{data_names(args)} has no photos to measure on. {' '.join(chosen.notes)} "
            "Add a test split, or choose another with --split."
        )
    if args.degrade:
        chosen.notes.append(f"Each photo was degraded first: {args.degrade}.")
    recognizer = load_recognizer(settings, warm=False)
    unseen, names = predict(recognizer, chosen.photos, args.degrade)
    answers += unseen if args.degrade else with_resized(recognizer, unseen)
    ids = {label.id for label in manifest.breeds}
    if unknown := sum(ids.isdisjoint(a.photo.breeds) for a in answers if a.photo.breeds):
        chosen.notes.append(f"Photos of breeds that the model lacks count as wrong: {unknown:,}.")
    is_classic = settings.model == "classic"
    checks = _classic_checks(recognizer, chosen.photos, args.degrade) if is_classic else {}
    model, model_id = Measured(settings.model, answers, record, len(ids)), recognizer.model_id
    del recognizer  # so that two models are not in memory at once

    others = [measure(name, model, args.degrade, settings) for name in args.compare]
    shipped = None
    if model.dogs and not (settings.model in SHIPPED_NAMES or args.no_baseline):
        shipped = baseline(manifest.recipe, model, args.degrade, settings)
        if count := seen_in_training(shipped):
            chosen.notes.append(
                f"The shipped model is flattered: it learnt from {count:,} of these."
            )
    compared = {each.name: each.answers for each in (model, *others, shipped) if each}
    if shipped and (args.udacity_breeds or is_udacity_set(answers)):
        shipped = shipped.among(udacity_breeds())  # as the figures rank them
    evaluation = evaluate(
        model_id,
        answers,
        udacity_only=args.udacity_breeds,
        familiar=familiar,
        checks=checks,
        notes=chosen.notes,
        verdict=verdict(model, shipped),
        suspects=suspects(model, shipped),
        compared=compared,
    )
    names |= {breed.id: breed.name for breed in breeds().values()}
    names |= {label.id: label.name for label in (*photos.labels, *manifest.breeds)}
    _show(evaluation, names)
    if args.json:
        _write(args.json, evaluation.model_dump_json(indent=1))
    _write(args.report, report.render(evaluation, model, others, shipped, photos, names))


def _with_model(settings: Settings, name: str) -> Settings:
    return settings.model_copy(update={"model": name})


def _choose(photos: PhotoSet, seen: set[str], args: argparse.Namespace) -> Selection:
    chosen = select(photos, seen, args.split, args.sets)
    if args.sample:
        chosen.photos = sample(chosen.photos, args.sample, lambda photo: photo.set)
        chosen.notes.append(f"A fixed sample of at most {args.sample:,} photos of each set.")
    return chosen


def _small_set(
    photos: PhotoSet,
    chosen: Selection,
    manifest: Manifest,
    seen: set[str],
    args: argparse.Namespace,
    settings: Settings,
) -> PhotoSet | None:
    """The dogs to cross-validate on, where few are left to test on and a model fits in seconds."""
    can_refit = manifest.network is None and manifest.format >= FIRST_FORMAT_THAT_REFITS
    has_choice = args.split or args.sets or args.sample or args.compare or args.no_cross_validation
    if has_choice or not can_refit or settings.model in SHIPPED_NAMES:
        return None
    tested = [photo for photo in chosen.photos if photo.breeds]
    trained = [photo for photo in photos.photos if photo.breeds and mark(photo) in seen]
    is_small = len(tested) < FEW_TEST_PHOTOS and len(trained) <= MOST_CROSS_VALIDATED
    small = photos.keeping([*trained, *tested])
    return small if is_small and trained and folds_of(small.photos) else None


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
    for line in *evaluation.verdict, "", *evaluation.notes, "Brackets hold 95% intervals.":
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
    write_output(path, text)
    print(f"Wrote {path}.")
