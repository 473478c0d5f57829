"""From `DOGBOT_MODEL` to a recognizer that is ready to answer."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from core.extras import TORCH_ADVICE, has_torch, require_torch
from core.machine import GB, core_count, memory_bytes
from core.settings import Settings
from inference.assembly import assemble, backbones_of, read_chosen_model, with_judge
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import LARGE_MEMORY_BYTES
from inference.model_files.checkpoints import downloads_of, is_at_hand, verify, weights
from inference.model_files.folder import ModelFolder
from inference.model_files.preflight import check_resources
from inference.pool.recognizer import CascadePool
from inference.recognizer import Recognizer
from inference.runtimes import Engine, Runtime, choose_engine, has_driver, load_runtime
from inference.runtimes.compiled import CompiledRuntime
lazy from inference.classic.architectures import BreedNetwork
lazy from inference.classic.pipeline import ClassicRecognizer
lazy from inference.runtimes.eager import TorchRuntime

log = logging.getLogger(__name__)

MOST_PROCESSES = 16
# Each may be decoding one of the costliest files, and torch takes some for itself.
MEMORY_PER_PROCESS, TORCH_MEMORY = 1 * GB, 3 * GB


def _steps[T](verb: str, items: Sequence[T], name: Callable[[T], str]) -> Iterator[T]:
    for number, item in enumerate(items, 1):
        log.info("%s %s, once (%d of %d)", verb, name(item), number, len(items))
        yield item


def load_runtimes(model: ModelFolder, settings: Settings) -> dict[str, Runtime]:
    """What runs each of its backbones, by the backbone's id."""
    backbones = backbones_of(model)
    downloads = downloads_of(backbones)
    check_resources(downloads, settings)
    missing = [download for download in downloads if not is_at_hand(download, settings)]
    for download in _steps("Downloading", missing, lambda each: each.repository):
        weights(download, settings)
    for each in with_judge(model):
        verify(downloads_of(each.stages.values()), each.manifest.backbones, settings)
    runtimes = {backbone.id: load_runtime(backbone, settings) for backbone in backbones}
    # One at a time and before any is loaded, which keeps the peak of memory low.
    new = {
        name: runtime
        for name, runtime in runtimes.items()
        if isinstance(runtime, CompiledRuntime) and not runtime.is_compiled
    }
    for name in _steps("Compiling", list(new), str):
        new[name].compile()
    return runtimes


def _warm_up(model: ModelFolder, runtimes: Mapping[str, Runtime], engine: Engine) -> None:
    def warm_up(backbone: Backbone) -> None:
        runtime, blank = runtimes[backbone.id], np.zeros((backbone.side,) * 2 + (3,), np.uint8)
        if engine.is_cuda and isinstance(runtime, TorchRuntime):
            runtime.warm_up(blank)
        else:
            runtime([blank])

    with ThreadPoolExecutor(1 if engine.is_cuda else core_count()) as pool:
        list(pool.map(warm_up, backbones_of(model)))


def _process_count() -> int:
    affordable = (memory_bytes() - TORCH_MEMORY) // MEMORY_PER_PROCESS
    return max(2, min(core_count(), affordable, MOST_PROCESSES))


def load_recognizer(settings: Settings, *, warm: bool = True) -> Recognizer:
    """Loads `DOGBOT_MODEL`. A first start downloads and compiles it, which takes a minute or more.

    Unless `warm`, each backbone is made ready by the first photo that needs it.
    """
    if settings.model == "classic":
        require_torch("DOGBOT_MODEL=classic")
        return ClassicRecognizer(settings)

    engine = choose_engine(settings)
    model = read_chosen_model(settings)
    runtimes = load_runtimes(model, settings)
    if warm:
        _warm_up(model, runtimes, engine)
    scorer = None
    if model.manifest.network:
        require_torch("A classic recipe's model")
        scorer = BreedNetwork(model, settings)
    cascade = assemble(model, runtimes, settings, scorer)
    if engine.is_cuda and not scorer:
        pool = CascadePool(cascade.model_id, runtimes, settings, _process_count())
        if warm:
            pool.start()
        return pool
    if engine is Engine.CPU_COMPILED and not scorer:
        # Compiled graphs gain nothing from batches. While some photos wait, the others run.
        cascade.batch_size, cascade.batches_at_once = 1, 2 * core_count()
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
