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
from inference.model_files.folder import Manifest, Stage, Tensors, read_model, write_model
from inference.runtimes import load_runtime
from training.classic.loop import TrainingLoop, Trunk
from training.classic.recipes import Recipe
from training.data.photo_sets import PhotoSet
from training.record import RECORD, Record, read_record, record_of, write_record
lazy from training.heads.train import kind_tensors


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
            first = replace(recipe.after, augmentation=recipe.augmentation)
            dogs = photos.keeping(photos.labelled("train", "valid"))
            train(first, dogs, start_from, settings, seed=seed, say=say)

    torch.manual_seed(seed)
    network, device = recipe.network, torch_device(settings)
    classifier = build_classifier(
        network.architecture, network.preprocessing, len(photos.labels), settings
    ).to(device)
    earlier = _start(classifier, start_from, recipe, photos, settings) if start_from else None
    run = TrainingLoop(
        recipe,
        classifier,
        _trunk(recipe, classifier, settings),
        photos,
        seed=seed,
        checkpoint=work / "checkpoint.safetensors",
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
    manifest = Manifest(
        recipe=recipe.name,
        breeds=photos.labels,
        backbones=checksums(downloads_of([*classifier.backbones, *stages.values()]), settings),
        stages={**stages},
        network=network,
    )
    write_model(out, manifest, tensors)
    record = record_of(
        photos,
        recipe.name,
        seed,
        augmented=recipe.augmentation is not None,
        epochs=run.history,
        earlier=earlier,
    )
    write_record(out, record)
    shutil.rmtree(work)


def _run_id(recipe: Recipe, photos: PhotoSet, seed: int, start_from: Path | None) -> str:
    """Covers all that shapes an epoch but not their number, which a resumed run may change."""
    examples = [(p.digest, p.split, p.breeds) for p in photos.labelled("train", "valid")]
    start = read_model(start_from).id if start_from else None
    labels = [label.id for label in photos.labels]
    shape = (recipe.name, recipe.network.model_dump(), recipe.augmentation, seed, start)
    return hashlib.sha256(repr((shape, labels, examples)).encode()).hexdigest()[:8]


def _start(
    classifier: Classifier, folder: Path, recipe: Recipe, photos: PhotoSet, settings: Settings
) -> Record:
    model, record = read_model(folder), read_record(folder)
    if record is None or recipe.after is None or model.manifest.network != recipe.after.network:
        raise SetupError(f"--start-from needs a folder of `dogbot train transfer`, not {folder}.")
    if model.manifest.breeds != photos.labels:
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
        return lambda pixels: torch.from_numpy(densenet(list(pixels))).to(device)
    return lambda pixels: classifier.frozen(torch.from_numpy(pixels).to(device))
