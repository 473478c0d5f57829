"""Backbones in torch: batched on CUDA, and the plain path that the others are checked against."""

import logging
import threading
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from inference.arrays import Floats, Pixels
from inference.runtimes.cuda_graphs import CudaGraphs

log = logging.getLogger(__name__)

LARGEST_BATCH = {"cuda": 64, "cpu": 4}


class TorchRuntime:
    def __init__(self, module: nn.Module, device: str, half: bool, graphs: bool = False) -> None:
        if half:  # or autocast would convert their weights on every call
            for layer in module.modules():
                if isinstance(layer, nn.Conv2d | nn.Linear):
                    layer.half()
        self._module = module.to(device)
        self._device = device
        self._half = half
        self._run = CudaGraphs(self._forward) if graphs else self._forward
        self._lock = threading.Lock()
        self._stream = None
        if graphs and device == "cuda":
            torch.cuda.synchronize()  # the weights are there before another stream reads them
            self._stream = torch.cuda.Stream()  # so that the backbones run side by side
        self.batch_size = LARGEST_BATCH[device]

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        outputs: list[Floats] = []
        done = 0
        while done < len(pictures):
            batch = torch.from_numpy(np.stack(pictures[done : done + self.batch_size]))
            try:
                with self._lock, self._stream or nullcontext(), torch.inference_mode():
                    outputs.append(self._run(batch.to(self._device)).numpy(force=True).copy())
                done += len(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.batch_size = len(batch) // 2
                log.warning("Out of GPU memory; batches are now of %d", self.batch_size)
        return np.concatenate(outputs)

    def warm_up(self, blank: Pixels) -> None:
        """Runs each size of batch, so that no photo waits while kernels are chosen for it."""
        size = 1
        while size <= self.batch_size:
            self([blank] * size)
            size *= 2

    def _forward(self, pixels: Tensor) -> Tensor:
        # Autocast keeps norms and softmax in fp32, where SigLIP's few huge activations need it.
        with torch.autocast(self._device, torch.half, self._half, cache_enabled=False):
            outputs: Tensor = self._module(pixels)
        return outputs.float()
