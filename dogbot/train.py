"""`dogbot train`: from a folder of photos to a model folder."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path

from core.breeds import breeds
from core.errors import SetupError
from core.settings import Settings
from core.verdict import Kind
from dogbot.photo_options import add_photo_options, data_names, read_photos, require_train_extra
from dogbot.terminal import note, positive
lazy from training.classic import train as classic
lazy from training.classic.recipes import RECIPES
lazy from training.data.photo_sets import PhotoSet, sample
lazy from training.heads import train as heads
lazy from training.record import record_of, write_record

HEAD_RECIPES = ("default", "large", "densenet")
NETWORK_RECIPES = ("scratch", "scratch-augmented", "transfer", "finetune")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    recipes = (*HEAD_RECIPES, *NETWORK_RECIPES)
    parser.add_argument("recipe", choices=recipes, metavar="RECIPE", help=", ".join(recipes))
    add_photo_options(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the model folder to write"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--per-breed", type=positive, metavar="N", help="train on at most N photos of each breed"
    )
    networks = parser.add_argument_group(f"for {', '.join(NETWORK_RECIPES)}")
    networks.add_argument("--epochs", type=positive, metavar="N", help="default: the recipe's")
    networks.add_argument("--no-augment", action="store_true", help="train on centre crops alone")
    networks.add_argument(
        "--start-from",
        type=Path,
        metavar="DIR",
        help="for finetune: a finished transfer model, which spares training one first",
    )


def main(args: argparse.Namespace, settings: Settings) -> None:
    require_train_extra()
    _check_options(args)
    photos = _choose(read_photos(args, settings, for_training=True, seed=args.seed), args)
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        if args.recipe in HEAD_RECIPES:
            _train_heads(photos, args, settings)
        else:
            _train_network(photos, args, settings)
    except OSError as error:
        raise SetupError(f"Could not write the model ({error}). Check --out.") from error
    model = f"DOGBOT_MODEL={shlex.quote(str(args.out.absolute()))}"
    print(f"Wrote {args.out}.")
    data = " ".join(f"--data {shlex.quote(str(path))}" for path in args.data)
    print(f"  Measure it: {model} dogbot evaluate {data}")
    print(f"  Serve it:   {model} dogbot run")


def _check_options(args: argparse.Namespace) -> None:
    if args.recipe in HEAD_RECIPES and (args.epochs or args.no_augment):
        raise SetupError(f"{args.recipe} has no epochs. Leave out --epochs and --no-augment.")
    if args.start_from and args.recipe != "finetune":
        raise SetupError("Only finetune starts from another model. Leave out --start-from.")
    if not 0 <= args.seed < 2**32:
        raise SetupError(f"Give a --seed from 0 to {2**32 - 1}.")


def _choose(photos: PhotoSet, args: argparse.Namespace) -> PhotoSet:
    """The photos to learn from. Refuses a set that no model can be trained on."""

    train = photos.labelled("train")
    if args.per_breed:
        train = sample(train, args.per_breed, lambda photo: photo.breeds)
    learnt = {breed for photo in train for breed in photo.breeds}
    for label in photos.labels:
        if label.id not in learnt:
            note(f"Left out {label.name}: it has no training photo.")
    valid = [photo for photo in photos.labelled("valid") if learnt.issuperset(photo.breeds)]
    if len(learnt) < 2:
        raise SetupError(
            f"Training needs photos of two breeds or more, and {data_names(args)} has "
            f"{len(learnt)}. Give each breed a folder of its own."
        )
    if not valid:
        raise SetupError("Too few photos to validate on. Give each breed at least three.")
    both = all(photos.select("train", kind=kind) for kind in (Kind.HUMAN, Kind.OTHER))
    if (args.people or args.others) and not both:
        raise SetupError(
            "The dog/human/other head needs training photos from both --people and --others. "
            "Give both, or neither to keep the shipped head."
        )

    unlabelled = [photo for photo in photos.select("train", "valid") if not photo.breeds]
    chosen = photos.keeping([*train, *valid, *unlabelled])
    print(
        f"{len(learnt)} breeds: {len(train):,} photos to train on, {len(valid):,} to validate on."
    )
    if new := [label.name for label in chosen.labels if label.id not in breeds()]:
        note(f"New breeds, not in the catalogue: {', '.join(new)}")
    return chosen


def _train_heads(photos: PhotoSet, args: argparse.Namespace, settings: Settings) -> None:
    heads.train(photos, args.out, settings, recipe=args.recipe, seed=args.seed)
    write_record(args.out, record_of(photos, args.recipe, args.seed))


def _train_network(photos: PhotoSet, args: argparse.Namespace, settings: Settings) -> None:
    recipe = RECIPES[args.recipe]
    recipe = replace(
        recipe,
        epochs=args.epochs or recipe.epochs,
        augmentation=None if args.no_augment else recipe.augmentation,
    )
    try:
        classic.train(
            recipe,
            photos,
            args.out,
            settings,
            seed=args.seed,
            start_from=args.start_from,
            say=lambda line: print(line, flush=True),
        )
    except KeyboardInterrupt:
        note("Interrupted. The same command carries on from the last finished epoch.")
        raise
