"""Backbones on the CPU through OpenVINO, converted once and cached, so serving needs no torch."""

import fcntl
import hashlib
import logging
import platform
import queue
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.errors import SetupError
from core.settings import Settings
from inference import cores
from inference.backbones import Backbone, Floats, Pixels
from inference.checkpoints import checksum, fetch
from inference.model_folder import SHIPPED
from inference.runtimes.openvino_quiet import openvino

log = logging.getLogger(__name__)


def ranges_path(backbone: Backbone) -> Path:
    return SHIPPED / "int8" / f"{backbone.role}.safetensors"


def uses_int8() -> bool:
    """The 8-bit graphs are exact on any x86. Arm's 8-bit kernels differ, so it gets fp32."""
    return platform.machine().lower() in ("x86_64", "amd64")


def converted(backbone: Backbone, settings: Settings) -> Path:
    """The cached graph. Its name covers everything that it is made from."""
    ranges = [ranges_path(backbone)] if uses_int8() else []
    sources = [Path(__file__).with_name(name) for name in ("modules.py", "int8.py")]
    digest = hashlib.sha256(
        f"{backbone} {checksum(backbone.name, settings)} {openvino.__version__}".encode()
    )
    for source in sources + ranges:
        digest.update(source.read_bytes())
    graph = settings.cache_dir / "compiled" / f"{backbone.role}-{digest.hexdigest()[:16]}.xml"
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
    log.info("Compiling the %s model for this processor, once", backbone.role.replace("_", " "))
    done = subprocess.run(
        [sys.executable, "-P", "-m", "inference.runtimes.convert", backbone.role, *paths],
        input=settings.model_dump_json(include={"backbones_dir", "cache_dir"}),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] if done.returncode > 0 else "killed"
        raise SetupError(
            f"Could not compile {backbone.name} ({cause}). Check the free memory and disk "
            "space, or set DOGBOT_PRECISION=full to run it uncompiled."
        )


class CompiledRuntime:
    """A lone picture gets every core; several get a core each, which wastes less."""

    def __init__(self, backbone: Backbone, settings: Settings) -> None:
        core = openvino.Core()
        graph = core.read_model(converted(backbone, settings))

        def requests(streams: int) -> queue.SimpleQueue[openvino.InferRequest]:
            options = {
                "NUM_STREAMS": streams,
                "INFERENCE_PRECISION_HINT": "f32",  # for what is not 8-bit
                "ENABLE_CPU_PINNING": False,  # the bot and Redis share these cores
            }
            model = core.compile_model(graph, "CPU", options)
            idle: queue.SimpleQueue[openvino.InferRequest] = queue.SimpleQueue()
            for _ in range(streams):
                idle.put(model.create_infer_request())
            return idle

        self._lone, self._several = cores.spread(requests, [1, cores.COUNT])

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        idle = self._lone if len(pictures) == 1 else self._several

        def infer(picture: Pixels) -> Floats:
            request = idle.get()
            try:
                outputs: Floats = request.infer([picture[None]])[0][0]
                return outputs
            finally:
                idle.put(request)

        return np.stack(cores.spread(infer, pictures))
