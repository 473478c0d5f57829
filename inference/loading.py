"""From `DOGBOT_MODEL` to a recognizer that is ready to answer."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from core.settings import Settings
from inference import threads
from inference.batches import PhotoByPhoto
from inference.cascade.classifier import TwoPassClassifier
from inference.cascade.pipeline import Cascade
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import is_at_hand, verify
from inference.model_files.folder import SHIPPED, ModelFolder, Stage, read_model
from inference.model_files.preflight import check_resources
from inference.recognizer import Recognizer
from inference.runtimes import Engine, Runtime, choose_engine, load_runtime

SHIPPED_NAMES = ("default", "densenet", "classic")
SPARE_PARTS: dict[str, Stage] = {"kind": "first", "second_kind": "second", "lookalike": "face"}
GPU_BATCH = 128
# Half a second's work or so: cores seldom idle at a batch's end, and nobody waits long behind it.
PHOTOS_PER_CORE, LIGHT_PHOTOS_PER_CORE = 4, 12


def model_path(settings: Settings) -> Path:
    name = settings.model
    return SHIPPED / name if name in SHIPPED_NAMES else Path(name).expanduser()


def _completed(model: ModelFolder) -> ModelFolder:
    """With the parts that it lacks from the shipped `densenet` model."""
    lacking = {part: stage for part, stage in SPARE_PARTS.items() if not model.part(part)}
    if "first" in model.stages:  # the spare second opinion reads the spare first pass
        lacking.pop("second_kind", None)
    if not lacking:
        return model
    shipped = read_model(SHIPPED / "densenet")
    spares = {name: t for name, t in shipped.tensors.items() if name.split(".")[0] in lacking}
    manifest = model.manifest.model_copy(
        update={
            "backbones": shipped.manifest.backbones | model.manifest.backbones,
            "weights_sha256": model.manifest.weights_sha256 + shipped.manifest.weights_sha256,
        }
    )
    stages = {stage: shipped.stages[stage] for stage in lacking.values()} | model.stages
    return ModelFolder(manifest, model.tensors | spares, stages)


def read_chosen_model(settings: Settings) -> ModelFolder:
    return _completed(read_model(model_path(settings)))


def _warm_up(runtimes: dict[Backbone, Runtime]) -> None:
    def run(backbone: Backbone) -> None:
        runtimes[backbone]([np.zeros((backbone.side, backbone.side, 3), np.uint8)])

    with ThreadPoolExecutor(threads.COUNT) as pool:
        list(pool.map(run, runtimes))


def load_recognizer(settings: Settings, *, warm: bool = True) -> Recognizer:
    """Downloads and compiles what is not cached, which on a first start takes minutes.

    Unless `warm`, each backbone is made ready by the first photo that needs it.
    """
    if settings.model == "classic":
        from inference.classic.pipeline import ClassicRecognizer

        return ClassicRecognizer(settings)

    engine = choose_engine(settings)
    model = read_chosen_model(settings)
    check_resources(model.manifest.backbones, settings)
    verify(model.manifest.backbones, settings)
    backbones = dict.fromkeys(model.stages.values())
    runtimes = {backbone: load_runtime(backbone, settings) for backbone in backbones}
    if warm:
        _warm_up(runtimes)
    network = None
    if model.manifest.network:
        from inference.classic.architectures import BreedNetwork

        network = BreedNetwork(model, settings).log_probabilities
    light = not network and all(backbone.is_light for backbone in backbones)
    per_core = LIGHT_PHOTOS_PER_CORE if light else PHOTOS_PER_CORE
    batch_size = GPU_BATCH if engine.is_cuda else per_core * threads.COUNT
    cascade = Cascade(
        model, TwoPassClassifier(model, runtimes, settings, network), model.id, batch_size
    )
    return PhotoByPhoto(cascade) if engine is Engine.CPU_COMPILED and not network else cascade


def describe(settings: Settings) -> list[str]:
    """The model, its backbones and the device, for the operator. Downloads nothing."""
    engine = choose_engine(settings)
    model = read_chosen_model(settings)
    backbones = model.manifest.backbones
    check_resources(backbones, settings)
    at_hand = {name: digest for name, digest in backbones.items() if is_at_hand(name, settings)}
    verify(at_hand, settings)
    return [
        f"model {model.id}, {len(model.manifest.breeds)} breeds",
        *(
            f"{name} {'is here and intact' if name in at_hand else 'downloads at the first start'}"
            for name in backbones
        ),
        f"device {'CPU or CUDA, plain torch' if settings.model == 'classic' else engine.value}",
    ]
