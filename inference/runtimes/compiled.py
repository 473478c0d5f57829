"""Backbones on the CPU through OpenVINO, converted once and cached, so serving needs no torch."""

import fcntl
import hashlib
import logging
import platform
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from core.errors import SetupError
from core.settings import Settings
from inference import cores
from inference.backbones import DENSENET, DENSENET_SMALL, Backbone, Floats, Pixels
from inference.checkpoints import checksum, fetch
from inference.model_folder import SHIPPED
from inference.runtimes.openvino_quiet import openvino

log = logging.getLogger(__name__)

# Each stream holds its own generated code and buffers, so there are few of them.
CORES_FOR_A_HEAVY_PICTURE = 8
MOST_STREAMS = 4


def ranges_path(backbone: Backbone) -> Path:
    """A backbone with no such file runs in floating point."""
    measured = DENSENET if backbone is DENSENET_SMALL else backbone
    return SHIPPED / "int8" / f"{measured.id}.safetensors"


def uses_int8() -> bool:
    """The 8-bit graphs are exact on any x86. Arm's 8-bit kernels differ, so it gets fp32."""
    return platform.machine().lower() in ("x86_64", "amd64")


def float_precision() -> str:
    """Of the layers that are not 8-bit. bf16 is quicker only with instructions of its own."""
    capabilities = openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return "bf16" if uses_int8() and "BF16" in capabilities else "f32"


def converted(backbone: Backbone, settings: Settings) -> Path:
    """The cached graph. Its name covers everything that it is made from."""
    ranges = [ranges_path(backbone)] if uses_int8() and ranges_path(backbone).is_file() else []
    sources = [Path(__file__).with_name(name) for name in ("modules.py", "int8.py")]
    digest = hashlib.sha256(
        f"{backbone} {checksum(backbone.name, settings)} {openvino.__version__}".encode()
    )
    for source in sources + ranges:
        digest.update(source.read_bytes())
    graph = settings.cache_dir / "compiled" / f"{backbone.id}-{digest.hexdigest()[:16]}.xml"
    if not graph.is_file():
        graph.parent.mkdir(parents=True, exist_ok=True)
        # Workers that start together would each spend 2 GB on the same graph.
        with (graph.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not graph.is_file():
                _convert(backbone, settings, [graph, *ranges])
    return graph


def _convert(backbone: Backbone, settings: Settings, paths: list[Path]) -> None:
    """In a process of its own, so that torch's memory does not stay with the worker."""
    fetch(backbone.name, settings, "config.json")
    log.info("Compiling %s, once; this can take a minute", backbone.id)
    done = subprocess.run(
        [sys.executable, "-P", "-m", "inference.runtimes.convert", backbone.id, *paths],
        input=settings.model_dump_json(include={"backbones_dir", "cache_dir"}),
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] if done.returncode > 0 else "killed"
        raise SetupError(
            f"Could not compile {backbone.name} ({cause}). Check the free memory and disk "
            "space, or set DOGBOT_PRECISION=full to run it uncompiled."
        )


@cache
def _prime_bindings() -> None:
    """OpenVINO's bindings fill tables on their first inference, and deadlock if two threads do."""
    ops = openvino.opset13
    pixels = ops.parameter([1], np.uint8)
    trivial = openvino.Model([ops.convert(pixels, np.float32)], [pixels])
    openvino.Core().compile_model(trivial, "CPU").create_infer_request().infer([np.ones(1, "u1")])


class CompiledRuntime:
    """The graph, compiled on first use for a few pictures at once, which share the cores."""

    def __init__(self, backbone: Backbone, settings: Settings) -> None:
        self._graph = converted(backbone, settings)
        _prime_bindings()
        self._light = backbone.is_light
        share = 1 if self._light else CORES_FOR_A_HEAVY_PICTURE
        self._streams = min(MOST_STREAMS, max(1, cores.COUNT // share))
        self._idle: queue.SimpleQueue[openvino.InferRequest] = queue.SimpleQueue()
        self._compiling = threading.Lock()
        self._compiled = False

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        with self._compiling:
            if not self._compiled:
                self._compile()
        if self._streams == 1:
            return np.stack([self._infer(picture) for picture in pictures])
        return np.stack(cores.spread(self._infer, pictures))

    def _compile(self) -> None:
        options = {
            "NUM_STREAMS": self._streams,
            "CACHE_DIR": str(self._graph.parent),
            "INFERENCE_PRECISION_HINT": float_precision(),
            "ENABLE_CPU_PINNING": False,  # the bot and Redis share these cores
        }
        if self._light:  # its generated kernels would take 140 MB a stream to save 3% of the time
            options["SNIPPETS_MODE"] = "DISABLE"
        model = openvino.Core().compile_model(self._graph, "CPU", options)
        for _ in range(self._streams):
            self._idle.put(model.create_infer_request())
        self._compiled = True

    def _infer(self, picture: Pixels) -> Floats:
        request = self._idle.get()
        try:
            outputs: Floats = request.infer([picture[None]])[0][0]
            return outputs
        finally:
            self._idle.put(request)
