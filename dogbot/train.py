"""`dogbot train`: from a folder of photos to a model folder."""

import argparse
import math
import shlex
from dataclasses import replace
from pathlib import Path

from core.breeds import breeds
from core.errors import SetupError
from core.model_labels import LONGEST_DESCRIPTION, MANIFEST, current
from core.settings import Settings
from core.verdict import Kind
from dogbot.photo_options import add_photo_options, data_names, read_photos, require_train_extra
from dogbot.terminal import note, positive
lazy from inference.classic.architectures import build_classifier
lazy from training.classic import train as classic
lazy from training.classic.backbones import BACKBONES
lazy from training.classic.recipes import RECIPES, Recipe
lazy from training.data.labels import label_for, near_miss
lazy from training.data.photo_sets import PhotoSet, sample
lazy from training.heads import train as heads
lazy from training.heads.adding import add_photos
lazy from training.saving import save_model

HEAD_RECIPES = ("default", "large", "densenet")
NETWORK_RECIPES = ("scratch", "scratch-augmented", "transfer", "finetune")
BACKBONE_NAMES = ("densenet121", "resnet18", "resnet50", "efficientnet-b0", "mobilenetv3")
NETWORK_OPTIONS = ("epochs", "augment", "learning_rate", "batch_size", "backbone", "show_layers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    recipes = (*HEAD_RECIPES, *NETWORK_RECIPES)
    parser.add_argument("recipe", choices=recipes, metavar="RECIPE", help=", ".join(recipes))
    add_photo_options(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the model folder to write"
    )
    parser.add_argument("--replace", action="store_true", help="replace a model that is in --out")
    parser.add_argument(
        "--new-label",
        action="append",
        default=[],
        metavar="NAME",
        help="a label of your own, though its name is close to a breed's; give it again for more",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--per-breed", type=positive, metavar="N", help="train on at most N photos of each breed"
    )
    parser.add_argument_group(f"for {', '.join(HEAD_RECIPES)}").add_argument(
        "--own-labels-only",
        action="store_true",
        help="make a model of your labels alone, rather than add to the shipped one",
    )
    networks = parser.add_argument_group(f"for {', '.join(NETWORK_RECIPES)}")
    networks.add_argument("--epochs", type=positive, metavar="N", help="default: the recipe's")
    networks.add_argument(
        "--learning-rate", type=_rate, metavar="RATE", help="at its peak; default: the recipe's"
    )
    networks.add_argument("--batch-size", type=positive, metavar="N", help="default: 32")
    networks.add_argument(
        "--backbone",
        choices=BACKBONE_NAMES,
        help="for transfer and finetune: the pretrained network (default: densenet121)",
    )
    networks.add_argument(
        "--augment",
        action=argparse.BooleanOptionalAction,
        help="train on random views, or on centre crops alone (default: views, from scratch only)",
    )
    networks.add_argument(
        "--start-from",
        type=Path,
        metavar="DIR",
        help="for finetune: a finished transfer model, which spares training one first",
    )
    networks.add_argument(
        "--show-layers",
        action="store_true",
        default=None,
        help="print each layer with its output's shape and its parameters, and train nothing",
    )


def _rate(text: str) -> float:
    if not 0 < (rate := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return rate


def main(args: argparse.Namespace, settings: Settings) -> None:
    require_train_extra()
    _check_options(args)
    new_ids = {label_for(name).id for name in args.new_label}
    photos = read_photos(args, settings, for_training=True, seed=args.seed, new_ids=new_ids)
    _check_labels(photos, new_ids)
    photos = _choose(photos, args)
    if args.show_layers:
        _show_layers(_recipe(args), len(photos.labels), settings)
        return
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        if args.recipe in HEAD_RECIPES:
            _train_heads(photos, args, settings)
        else:
            _train_network(photos, args, settings)
    except OSError as error:
        raise SetupError(f"Could not write the model ({error}). Check --out.") from error
    model = shlex.quote(str(args.out.absolute()))
    print(f"Wrote {args.out}.")
    data = " ".join(f"--data {shlex.quote(str(path))}" for path in args.data)
    print(f"  Measure it: dogbot evaluate --model {model} {data}")
    print(f"  Serve it:   DOGBOT_MODEL={model} dogbot run")


def _adds(args: argparse.Namespace) -> bool:
    return args.recipe in HEAD_RECIPES and not args.own_labels_only


def _check_options(args: argparse.Namespace) -> None:
    values = {name.replace("_", "-"): getattr(args, name) for name in NETWORK_OPTIONS}
    given = [f"--{'' if v else 'no-'}{name}" for name, v in values.items() if v is not None]
    if args.recipe in HEAD_RECIPES and given:
        raise SetupError(
            f"{args.recipe} has no epochs and trains no network. Leave out {' and '.join(given)}."
        )
    if args.backbone and args.recipe not in ("transfer", "finetune"):
        raise SetupError(f"{args.recipe} has no pretrained network. Leave out --backbone.")
    if args.batch_size == 1 and args.recipe == "scratch-augmented":
        raise SetupError("Batch normalisation needs a --batch-size of 2 or more.")
    if args.start_from and args.recipe != "finetune":
        raise SetupError("Only finetune starts from another model. Leave out --start-from.")
    if not 0 <= args.seed < 2**32:
        raise SetupError(f"Give a --seed from 0 to {2**32 - 1}.")
    if (current(args.out) / MANIFEST).exists() and not (args.replace or args.show_layers):
        raise SetupError(f"{args.out} holds a model already. Add --replace, or name another --out.")


def _check_labels(photos: PhotoSet, new_ids: set[str]) -> None:
    new = [label for label in photos.labels if label.id not in breeds()]
    near = {x.name: breed for x in new if x.id not in new_ids and (breed := near_miss(x.name))}
    if near:
        questions = " ".join(f"Is {name!r} the {breed.name}?" for name, breed in near.items())
        options = " ".join(f"--new-label {shlex.quote(name)}" for name in near)
        raise SetupError(f"{questions} If so, mend the name. If it is your own, add {options}")
    for label in new:
        if len(label.description) > LONGEST_DESCRIPTION:
            raise SetupError(
                f"The description of {label.name!r} has {len(label.description):,} characters. "
                f"Shorten it to {LONGEST_DESCRIPTION}."
            )


def _choose(photos: PhotoSet, args: argparse.Namespace) -> PhotoSet:
    """The photos to learn from. Refuses a set that no model can be trained on."""

    train = photos.labelled("train")
    if args.per_breed:
        train = sample(train, args.per_breed, lambda photo: photo.breeds)
    learnt = {breed for photo in train for breed in photo.breeds}
    for label in photos.labels:
        if label.id not in learnt:
            note(f"Left out {label.name}: it has no training photo.")
    # A copy of a training photo would flatter the validation figures.
    pictures = {photo.picture for photo in train}
    valid = [
        photo
        for photo in photos.labelled("valid")
        if learnt.issuperset(photo.breeds) and photo.picture not in pictures
    ]
    if not train:
        raise SetupError(f"{data_names(args)} has no training photo with a breed.")
    if len({photo.breeds for photo in train}) < 2 and not _adds(args):
        raise SetupError(
            f"Training needs photos of two breeds or more, and {data_names(args)} has one. "
            "Give each breed a folder of its own."
        )
    if not valid and not _adds(args):
        raise SetupError("Too few photos to validate on. Give each breed at least three.")
    both = all(photos.select("train", kind=kind) for kind in (Kind.HUMAN, Kind.OTHER))
    if (args.people or args.others) and not both:
        raise SetupError(
            "The dog/human/other head needs training photos from both --people and --others. "
            "Give both, or neither to keep the shipped head."
        )

    unlabelled = [photo for photo in photos.select("train", "valid") if not photo.breeds]
    chosen = photos.keeping([*train, *valid, *unlabelled])
    named = "1 breed" if len(learnt) == 1 else f"{len(learnt)} breeds"
    print(f"{named}: {len(train):,} photos to train on, {len(valid):,} to validate on.")
    if new := [label.name for label in chosen.labels if label.id not in breeds()]:
        note(f"New labels, not in the catalogue: {', '.join(new)}")
    return chosen


def _train_heads(photos: PhotoSet, args: argparse.Namespace, settings: Settings) -> None:
    fit = add_photos if _adds(args) else heads.fit
    model = fit(photos, settings, recipe=args.recipe, seed=args.seed)
    save_model(args.out, model)
    if _adds(args):
        count = len(model.manifest.breeds)
        print(f"Added to the shipped {args.recipe} model. It has {count} labels in all.")


def _recipe(args: argparse.Namespace) -> Recipe:
    recipe = RECIPES[args.recipe]
    return replace(
        recipe.on(BACKBONES[args.backbone]) if args.backbone else recipe,
        epochs=args.epochs or recipe.epochs,
        learning_rate=args.learning_rate or recipe.learning_rate,
        batch_size=args.batch_size or recipe.batch_size,
        augments=recipe.augments if args.augment is None else args.augment,
    )


def _show_layers(recipe: Recipe, labels: int, settings: Settings) -> None:
    run = classic.run_of(recipe, build_classifier(recipe.network, labels, settings))
    print(f"{'Layer':24}{'Output':>16}{'Parameters':>14}")
    for layer in run.layers:
        frozen = "  frozen" if layer.parameters and not layer.is_trained else ""
        print(f"{layer.name:24}{layer.shape:>16}{layer.parameters:14,}{frozen}")
    print(f"{run.parameters:,} parameters, of which {run.trained_parameters:,} are trained.")


def _train_network(photos: PhotoSet, args: argparse.Namespace, settings: Settings) -> None:
    try:
        classic.train(
            _recipe(args),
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
