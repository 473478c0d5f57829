"""The options by which `train` and `evaluate` are given photos."""

import argparse
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path

from core.errors import SetupError
from core.settings import Settings
from core.verdict import Kind
from dogbot.terminal import note
lazy from training.data.photo_sets import PhotoSet, read_photo_set, udacity_breeds

MOST_NAMED = 3


def add_photo_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        required=True,
        action="append",
        metavar="DIR",
        help="dog photos: a folder for each breed, with or without splits, or an index.csv; "
        "give it again to add more",
    )
    parser.add_argument("--people", type=Path, metavar="DIR", help="photos of people, such as LFW")
    parser.add_argument("--others", type=Path, metavar="DIR", help="photos with no dog or person")
    parser.add_argument(
        "--udacity-breeds",
        action="store_true",
        help="of --data, use only the 133 breeds of the Udacity set",
    )


def data_names(args: argparse.Namespace) -> str:
    return " and ".join(map(str, args.data))


def require_train_extra() -> None:
    if not all(map(find_spec, ("jinja2", "matplotlib", "scipy", "sklearn"))):
        raise SetupError(
            "This needs the `train` extra. In dogbot's checkout, run: pip install '.[train]'"
        )


def read_photos(
    args: argparse.Namespace,
    settings: Settings,
    *,
    for_training: bool,
    seed: int = 0,
    new_ids: Collection[str] = (),
) -> PhotoSet:
    """Reads the photo set, and lists on standard error the files that are skipped or copies."""

    photos = read_photo_set(
        args.data,
        settings,
        people=args.people,
        others=args.others,
        seed=seed,
        for_training=for_training,
        new_ids=new_ids,
    )
    for skipped in photos.skipped:
        note(f"Skipped {skipped.path}: {skipped.reason}")
    for label, names in photos.merged:
        note(f"Read as one breed, {label.name}: {', '.join(names)}")
    for name, labels in photos.coarse:
        some = " or ".join(label.name for label in labels[:MOST_NAMED])
        more = f", or {len(labels) - MOST_NAMED} more" if len(labels) > MOST_NAMED else ""
        note(f"Read {name} as {some}{more}.")
    for copies in photos.duplicates:
        note("The same picture is in " + " and ".join(f"{p.split} ({p.path})" for p in copies))
    if photos.duplicates:
        note(
            f"Pictures in more than one split: {len(photos.duplicates):,}. "
            "The later split's copy is left out of the score."
        )
    if not args.udacity_breeds:
        return photos
    given = {Kind.HUMAN: args.people, Kind.OTHER: args.others}
    return photos.keeping(
        photo
        for photo in photos.photos
        if given.get(photo.kind) or (photo.breeds and udacity_breeds().issuperset(photo.breeds))
    )
