"""Backbones on the CPU through OpenVINO, compiled once and cached."""

import queue
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.machine import core_count
from core.settings import Settings
from inference.arrays import Floats, Pixels
from inference.model_files.backbones import Backbone
from inference.runtimes.compile import Options
from inference.runtimes.graph_cache import GraphCache, processor, uses_int8
from inference.runtimes.openvino_quiet import core, import_openvino
from inference.threads import parallel_map

if TYPE_CHECKING:
    from openvino import CompiledModel, InferRequest

# Each stream holds its own generated code and buffers, so there are few of them.
CORES_FOR_A_HEAVY_PICTURE = 8
MOST_STREAMS = 4

# OpenVINO switches the process's locale while it reads a graph, and two at once leave it as ASCII.
_LOADING = threading.Lock()


def float_precision() -> str:
    """The precision of the layers that are not 8-bit. bf16 needs instructions of its own."""
    return "bf16" if uses_int8() and "BF16" in processor()[1] else "f32"


@cache
def _prime_bindings() -> None:
    """Runs a first inference. The bindings fill tables in it, and deadlock if two threads do."""
    openvino = import_openvino()
    ops = openvino.opset13
    pixels = ops.parameter([1], np.uint8)
    trivial = openvino.Model([ops.convert(pixels, np.float32)], [pixels])
    core().compile_model(trivial, "CPU").create_infer_request().infer([np.ones(1, "u1")])


class CompiledRuntime:
    """The graph, loaded on first use for a few pictures at once, which share the cores."""

    def __init__(self, backbone: Backbone, settings: Settings) -> None:
        share = 1 if backbone.is_light else CORES_FOR_A_HEAVY_PICTURE
        self._streams = min(MOST_STREAMS, max(1, core_count() // share))
        self._options: Options = {
            "NUM_STREAMS": self._streams,
            "INFERENCE_NUM_THREADS": core_count(),  # OpenVINO cannot see a container's quota
            "INFERENCE_PRECISION_HINT": float_precision(),
            "ENABLE_CPU_PINNING": False,  # the bot and Redis share these cores
        }
        if backbone.is_light:  # generated kernels would take 140 MB a stream to save 3% of the time
            self._options["SNIPPETS_MODE"] = "DISABLE"
        self._cache = GraphCache(backbone, settings)
        _prime_bindings()
        self._idle: queue.SimpleQueue[InferRequest] = queue.SimpleQueue()
        self._first_use = threading.Lock()
        self._loaded = False

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        with self._first_use:
            if not self._loaded:
                model = self._import()
                for _ in range(self._streams):
                    self._idle.put(model.create_infer_request())
                self._loaded = True
        if self._streams == 1:
            return np.stack([self._infer(picture) for picture in pictures])
        return np.stack(parallel_map(self._infer, pictures))

    @property
    def is_compiled(self) -> bool:
        return self._cache.path(self._options).is_file()

    def compile(self) -> Path:
        return self._cache.compiled(self._options)

    def _import(self) -> CompiledModel:
        # The model reads its weights from this mapping for as long as it lives.
        mapping = np.memmap(self.compile(), mode="c")
        self._mapped = import_openvino().Tensor(mapping, shared_memory=True)
        with _LOADING:
            return core().import_model(self._mapped, "CPU", self._options)

    def _infer(self, picture: Pixels) -> Floats:
        request = self._idle.get()
        try:
            outputs: Floats = request.infer([picture[None]])[0][0]
            return outputs
        finally:
            self._idle.put(request)
