"""Runs a classic recipe from photos to a model folder."""

import hashlib
import math
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from core.errors import SetupError
from core.settings import Settings
from core.verdict import Kind
from inference.classic.architectures import (
    DENSENET_LINEAR,
    Classifier,
    build_classifier,
    torch_device,
)
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import DENSENET
from inference.model_files.checkpoints import checksums, downloads_of, verify
from inference.model_files.folder import Manifest, Stage, Tensors, read_model
from inference.runtimes import load_runtime
from training.classic.initial_weights import initialise_convolutions, start_from_imagenet
from training.classic.layers import layers_of
from training.classic.loaders import Batches, DogPhotos, Transform, Trunk
from training.classic.loop import TrainingLoop
from training.classic.recipes import Recipe
from training.data.folder_formats import Split
from training.data.photo_sets import PhotoSet
from training.heads.train import kind_tensors, labels_of
from training.progress import track
from training.record import RECORD, Record, Run, read_record, record_of
from training.saving import TrainedModel, save_model

FITS_CPU_CACHE = 4  # photos at once; a large batch is slower there


def train(
    recipe: Recipe,
    photos: PhotoSet,
    out: Path,
    settings: Settings,
    *,
    seed: int,
    start_from: Path | None = None,
    say: Callable[[str], None] = print,
) -> None:
    """Writes the model to `out`. The same call after an interruption carries on from it."""
    work = out / f"unfinished-{_run_id(recipe, photos, seed, start_from)}"
    work.mkdir(parents=True, exist_ok=True)
    if recipe.after and start_from is None:
        start_from = work / recipe.after.name
        if not (start_from / RECORD).exists():
            first = replace(recipe.after, augments=recipe.augments, batch_size=recipe.batch_size)
            dogs = photos.keeping(photos.labelled("train", "valid"))
            train(first, dogs, start_from, settings, seed=seed, say=say)

    torch.manual_seed(seed)
    network, device = recipe.network, torch_device(settings)
    classifier = build_classifier(network, len(photos.labels), settings).to(device)
    earlier = _start(classifier, start_from, recipe, photos, settings) if start_from else None
    shape = run_of(recipe, classifier)
    say(
        f"{recipe.name}: {shape.backbone or network.architecture}, "
        f"{shape.parameters:,} parameters, of which {shape.trained_parameters:,} are trained."
    )
    batches, valid = _batches(recipe, classifier, photos, settings)
    checkpoint = work / "checkpoint.safetensors"
    if not classifier.backbones:
        initialise_convolutions(classifier.trained)
    elif not (earlier or checkpoint.exists()):
        layer = classifier.trained.get_submodule("classifier")
        features = track(batches, "The first weights", len(batches))
        start_from_imagenet(layer, classifier.backbones[0], settings, features)
    run = TrainingLoop(
        recipe,
        classifier,
        batches,
        valid,
        seed=seed,
        checkpoint=checkpoint,
        loss_to_beat=min(e.valid_loss for e in earlier.epochs) if earlier else math.inf,
    )
    if run.history:
        say(f"Resuming {recipe.name} after epoch {len(run.history)}.")
    for epoch in run.epochs():
        say(
            f"{recipe.name}, epoch {len(run.history)} of {recipe.epochs}: "
            f"training loss {epoch.train_loss:.3f}, top-1 {epoch.train_accuracy:.1%}; "
            f"validation loss {epoch.valid_loss:.3f}, top-1 {epoch.valid_accuracy:.1%}"
        )

    tensors: Tensors = {f"network.{name}": array for name, array in classifier.tensors().items()}
    stages: dict[Stage, Backbone] = {}
    if photos.select("train", kind=Kind.HUMAN) and photos.select("train", kind=Kind.OTHER):
        tensors |= kind_tensors(photos, DENSENET, settings)
        stages["first"] = DENSENET
    labels, files = labels_of(photos, stages.values(), settings)
    manifest = Manifest(
        recipe=recipe.name,
        breeds=labels,
        backbones=checksums(downloads_of([*classifier.backbones, *stages.values()]), settings),
        stages={**stages},
        network=network,
    )
    record = record_of(
        photos,
        recipe.name,
        seed,
        augmented=recipe.augments,
        epochs=run.history,
        run=shape,
        earlier=earlier,
    )
    save_model(out, TrainedModel(manifest, tensors, record, files))
    shutil.rmtree(work)


def run_of(recipe: Recipe, classifier: Classifier) -> Run:
    return Run(
        learning_rate=recipe.learning_rate,
        batch_size=recipe.batch_size,
        backbone=next((backbone.architecture for backbone in classifier.backbones), None),
        layers=layers_of(classifier, recipe.network.preprocessing.crop),
    )


def _batches(
    recipe: Recipe, classifier: Classifier, photos: PhotoSet, settings: Settings
) -> tuple[Batches, Batches]:
    """Of the training photos and of the validation photos."""
    trunk, device = _trunk(recipe, classifier, settings), torch_device(settings)

    def of(split: Split, augmentation: Transform | None) -> Batches:
        sizes = recipe.network.preprocessing
        dogs = DogPhotos(photos.labelled(split), photos.labels, sizes, augmentation)
        batches = Batches(dogs, trunk, device, recipe.batch_size, shuffle=split == "train")
        if classifier.backbones:
            batches.run_trunk_once()
        return batches

    return of("train", recipe.augmentation if recipe.augments else None), of("valid", None)


def _run_id(recipe: Recipe, photos: PhotoSet, seed: int, start_from: Path | None) -> str:
    """Covers all that shapes an epoch but not their number, which a resumed run may change."""
    examples = [(p.digest, p.split, p.breeds) for p in photos.labelled("train", "valid")]
    start = read_model(start_from).id if start_from else None
    labels = [label.id for label in photos.labels]
    shape = (recipe.name, recipe.network.model_dump(), recipe.augmentation, seed, start)
    steps = recipe.augments, recipe.learning_rate, recipe.batch_size
    return hashlib.sha256(repr((shape, steps, labels, examples)).encode()).hexdigest()[:8]


def _start(
    classifier: Classifier, folder: Path, recipe: Recipe, photos: PhotoSet, settings: Settings
) -> Record:
    model, record = read_model(folder), read_record(folder)
    network, needed = model.manifest.network, recipe.after and recipe.after.network
    if not (record and network and needed and network.model_dump() == needed.model_dump()):
        raise SetupError(
            f"--start-from needs a folder of `dogbot train transfer` on the same --backbone, "
            f"not {folder}."
        )
    if [label.id for label in model.manifest.breeds] != [label.id for label in photos.labels]:
        raise SetupError(f"{folder} has other breeds than these photos. Leave out --start-from.")
    verify(downloads_of(classifier.backbones), model.manifest.backbones, settings)
    stored = {name: torch.tensor(array) for name, array in model.part("network").items()}
    classifier.trained.load_state_dict(stored, strict=False)
    return record


def _trunk(recipe: Recipe, classifier: Classifier, settings: Settings) -> Trunk:
    device = torch_device(settings)
    if recipe.network.architecture == DENSENET_LINEAR:
        # The whole DenseNet is frozen, so the worker's own fast path can run it.
        densenet = load_runtime(DENSENET, settings)
        return lambda pixels: torch.from_numpy(densenet(list(pixels.numpy()))).to(device)
    if classifier.backbones and device.type == "cpu":
        return lambda pixels: torch.cat(list(map(classifier.frozen, pixels.split(FITS_CPU_CACHE))))
    return lambda pixels: classifier.frozen(pixels.to(device))
