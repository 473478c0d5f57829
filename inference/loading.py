"""From `DOGBOT_MODEL` to a recognizer that is ready to answer."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from core.extras import TORCH_ADVICE, has_torch, require_torch
from core.machine import core_count, memory_bytes
from core.model_labels import SHIPPED_NAMES
from core.settings import Settings
from inference.batches import InThreads
from inference.cascade.pipeline import Cascade
from inference.model_files.catalogue import LARGE_MEMORY_BYTES, SHIPPED
from inference.model_files.checkpoints import downloads_of, is_at_hand, verify, weights
from inference.model_files.folder import ModelFolder, Stage, read_model
from inference.model_files.preflight import check_resources
from inference.recognizer import Recognizer
from inference.runtimes import Engine, LoadedBackbone, choose_engine, has_driver, load_runtime
from inference.runtimes.compiled import CompiledRuntime
lazy from inference.classic.architectures import BreedNetwork
lazy from inference.classic.pipeline import ClassicRecognizer

log = logging.getLogger(__name__)

SPARE_HEADS: dict[str, Stage] = {"kind": "first", "second_kind": "second", "lookalike": "face"}
GPU_BATCH, GPU_THREADS = 256, 4
# Half a second's work or so: cores seldom idle at a batch's end, and nobody waits long behind it.
PHOTOS_PER_CORE, LIGHT_PHOTOS_PER_CORE = 4, 12


def model_path(settings: Settings) -> Path:
    name = settings.model
    return SHIPPED / name if name in SHIPPED_NAMES else Path(name).expanduser()


def _with_spare_heads(model: ModelFolder) -> ModelFolder:
    """The model, with the heads that it lacks taken from the shipped `densenet` model."""
    lacking = {part: stage for part, stage in SPARE_HEADS.items() if not model.part(part)}
    if "first" in model.stages:  # the spare second pass reads the spare first pass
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
    return _with_spare_heads(read_model(model_path(settings)))


def _steps[T](verb: str, items: Sequence[T], name: Callable[[T], str]) -> Iterator[T]:
    for number, item in enumerate(items, 1):
        log.info("%s %s, once (%d of %d)", verb, name(item), number, len(items))
        yield item


def load_backbones(model: ModelFolder, settings: Settings) -> dict[Stage, LoadedBackbone]:
    """Each stage's backbone. Stages that name the same one share it."""
    downloads = downloads_of(model.stages.values())
    check_resources(downloads, settings)
    missing = [download for download in downloads if not is_at_hand(download, settings)]
    for download in _steps("Downloading", missing, lambda each: each.repository):
        weights(download, settings)
    verify(downloads, model.manifest.backbones, settings)
    specs = dict.fromkeys(model.stages.values())
    loaded = {spec: LoadedBackbone(spec, load_runtime(spec, settings)) for spec in specs}
    # One at a time and before any is loaded, which keeps the peak of memory low.
    new = {
        spec.id: each.runtime
        for spec, each in loaded.items()
        if isinstance(each.runtime, CompiledRuntime) and not each.runtime.is_compiled
    }
    for name in _steps("Compiling", list(new), str):
        new[name].compile()
    return {stage: loaded[spec] for stage, spec in model.stages.items()}


def _warm_up(backbones: Iterable[LoadedBackbone]) -> None:
    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(lambda backbone: backbone([Image.new("RGB", (1, 1))]), backbones))


def load_recognizer(settings: Settings, *, warm: bool = True) -> Recognizer:
    """Loads `DOGBOT_MODEL`. A first start downloads and compiles it, which takes a minute or more.

    Unless `warm`, each backbone is made ready by the first photo that needs it.
    """
    if settings.model == "classic":
        require_torch("DOGBOT_MODEL=classic")
        return ClassicRecognizer(settings)

    engine = choose_engine(settings)
    model = read_chosen_model(settings)
    backbones = load_backbones(model, settings)
    if warm:
        _warm_up(set(backbones.values()))
    scorer = None
    if model.manifest.network:
        require_torch("A classic recipe's model")
        scorer = BreedNetwork(model, settings)
    is_light = not scorer and all(backbone.is_light for backbone in model.stages.values())
    per_core = LIGHT_PHOTOS_PER_CORE if is_light else PHOTOS_PER_CORE
    batch_size = GPU_BATCH if engine.is_cuda else per_core * core_count()
    cascade = Cascade(model, backbones, settings, batch_size, scorer)
    if engine.is_cuda:
        return InThreads(cascade, GPU_BATCH // GPU_THREADS, GPU_THREADS)
    if engine is Engine.CPU_COMPILED and not scorer:  # compiled graphs gain nothing from batches
        return InThreads(cascade, 1, 2 * core_count())
    return cascade


def describe(settings: Settings) -> list[str]:
    """The model, its backbones and the device, for the operator. Downloads nothing."""
    engine = choose_engine(settings)
    model = read_chosen_model(settings)
    downloads = downloads_of(model.stages.values())
    check_resources(downloads, settings)
    at_hand = [download for download in downloads if is_at_hand(download, settings)]
    verify(at_hand, model.manifest.backbones, settings)
    return [
        f"model {model.id}, {len(model.manifest.breeds)} breeds",
        *(
            f"{download.repository} "
            + ("is here and intact" if download in at_hand else "downloads at the first start")
            for download in downloads
        ),
        f"device {'CPU or CUDA, plain torch' if settings.model == 'classic' else engine.value}",
        *_advice(settings.model, engine),
    ]


def _advice(model: str, engine: Engine) -> list[str]:
    if has_driver() and not engine.is_cuda and not has_torch():
        return [f"the GPU goes unused, because torch is not installed. {TORCH_ADVICE}"]
    if model == "default" and engine.is_cuda:
        return ["with a GPU, use DOGBOT_MODEL=large: it is right more often about pets"]
    if model == "default" and memory_bytes() >= LARGE_MEMORY_BYTES:
        return ["this machine can also run DOGBOT_MODEL=large: right more often, and slower"]
    return []
