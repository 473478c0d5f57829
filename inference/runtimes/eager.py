"""Backbones in torch: batched on CUDA, and the plain path that the others are checked against."""

import logging
import threading
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from inference.arrays import Floats, Pixels

log = logging.getLogger(__name__)

LARGEST_BATCH = {"cuda": 128, "cpu": 4}


class TorchRuntime:
    def __init__(self, module: nn.Module, device: str, half: bool) -> None:
        self._module = module.to(device)
        self._device = device
        self._half = half
        self._lock = threading.Lock()
        self.batch_size = LARGEST_BATCH[device]

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        outputs: list[Floats] = []
        with self._lock:
            while len(outputs) < len(pictures):
                batch = pictures[len(outputs) : len(outputs) + self.batch_size]
                try:
                    outputs.extend(self._forward(batch))
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        raise
                    self.batch_size = len(batch) // 2
                    log.warning("Out of GPU memory; batches are now of %d", self.batch_size)
        return np.stack(outputs)

    def _forward(self, batch: Sequence[Pixels]) -> Floats:
        # Autocast keeps norms and softmax in fp32, where SigLIP's few huge activations need it.
        with torch.inference_mode(), torch.autocast(self._device, torch.half, self._half):
            pixels = torch.from_numpy(np.stack(batch)).to(self._device)
            outputs: Floats = self._module(pixels).float().numpy(force=True)
        return outputs
