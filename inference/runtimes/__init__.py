"""Runs a backbone on the best path that this machine has."""

import ctypes
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache

from PIL import Image
lazy import torch

from core.errors import SetupError
from core.extras import TORCH_ADVICE, has_torch, require_torch
from core.settings import Settings
from inference.arrays import Floats, Pixels
from inference.model_files.backbones import Backbone
from inference.threads import parallel_map
lazy from inference.runtimes.compiled import CompiledRuntime
lazy from inference.runtimes.eager import TorchRuntime
lazy from inference.runtimes.modules import build

log = logging.getLogger(__name__)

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


def has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _cuda_fault() -> str | None:
    """Why the GPU cannot be used. torch also lists GPUs that it has no kernels for, so try one."""

    if not has_torch():
        return f"torch is not installed. {TORCH_ADVICE}"
    if not torch.cuda.is_available():
        return "torch finds no GPU"
    try:
        ones = torch.ones(1, 1, 4, 4, device="cuda")
        (torch.conv2d(ones, ones) @ ones[..., :1, :]).sum().item()
    except Exception as error:  # torch's types vary with the build and the driver
        return f"torch cannot compute on it: {str(error).strip().splitlines()[0]}"
    return None


@cache
def _uses_cuda(device: str) -> bool:
    # Asking torch costs seconds and 400 MB, which a machine with no driver is spared.
    if device == "cpu" or (device == "auto" and not has_driver()):
        return False
    fault = _cuda_fault()
    if fault and device == "cuda":
        raise SetupError(
            f"DOGBOT_DEVICE is cuda, but {fault}. Install NVIDIA's driver and a build of torch "
            "for this GPU, or set DOGBOT_DEVICE=auto."
        )
    if fault:
        log.warning("Using the CPU. NVIDIA's driver is installed, but %s", fault)
    return fault is None


def choose_engine(settings: Settings) -> Engine:
    full = settings.precision == "full"
    if full:
        require_torch("DOGBOT_PRECISION=full")
    if _uses_cuda(settings.device):
        return Engine.CUDA_FULL if full else Engine.CUDA_HALF
    return Engine.CPU_PLAIN if full else Engine.CPU_COMPILED


def load_runtime(backbone: Backbone, settings: Settings) -> Runtime:
    engine = choose_engine(settings)
    if engine is Engine.CPU_COMPILED:
        return CompiledRuntime(backbone, settings)

    return TorchRuntime(
        build(backbone, settings),
        device="cuda" if engine.is_cuda else "cpu",
        half=engine is Engine.CUDA_HALF,
        graphs=engine.is_cuda and settings.cuda_graphs,
    )


@dataclass(frozen=True)
class LoadedBackbone:
    """A backbone with its runtime: from images to a row of outputs for each."""

    spec: Backbone
    runtime: Runtime

    def __call__(self, images: Sequence[Image.Image]) -> Floats:
        return self.runtime(parallel_map(self.spec.pixels, images))
