"""Runs a backbone on the best path that this machine has."""

import ctypes
from collections.abc import Callable, Sequence
from enum import Enum

from core.errors import SetupError
from core.settings import Settings
from inference.backbones import Backbone, Floats, Pixels

Runtime = Callable[[Sequence[Pixels]], Floats]
"""From one or more pictures, cut by `Backbone.pixels`, to a row of outputs for each."""


class Engine(Enum):
    CUDA_HALF = "CUDA, half precision"
    CUDA_FULL = "CUDA, full precision"
    CPU_COMPILED = "CPU, compiled by OpenVINO"
    CPU_PLAIN = "CPU, plain torch"

    @property
    def is_cuda(self) -> bool:
        return self in (Engine.CUDA_HALF, Engine.CUDA_FULL)


def _has_cuda() -> bool:
    try:  # asking torch costs seconds and 400 MB, which a machine with no driver is spared
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def choose_engine(settings: Settings) -> Engine:
    full = settings.precision == "full"
    if settings.device != "cpu" and _has_cuda():
        return Engine.CUDA_FULL if full else Engine.CUDA_HALF
    if settings.device == "cuda":
        raise SetupError(
            "DOGBOT_DEVICE is cuda, but torch finds no GPU. Install NVIDIA's driver and a CUDA "
            "build of torch, or set DOGBOT_DEVICE=auto."
        )
    return Engine.CPU_PLAIN if full else Engine.CPU_COMPILED


def load_runtime(backbone: Backbone, settings: Settings) -> Runtime:
    engine = choose_engine(settings)
    if engine is Engine.CPU_COMPILED:
        from inference.runtimes.compiled import CompiledRuntime

        return CompiledRuntime(backbone, settings)

    from inference.runtimes.eager import TorchRuntime
    from inference.runtimes.modules import build

    return TorchRuntime(
        build(backbone, settings),
        device="cuda" if engine.is_cuda else "cpu",
        half=engine is Engine.CUDA_HALF,
    )
