"""Backbones in torch: batched on CUDA, and the plain path that the others are checked against."""

import logging
import threading
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from inference.arrays import Floats, Pixels

log = logging.getLogger(__name__)

LARGEST_BATCH = {"cuda": 64, "cpu": 4}
# A CUDA graph has one shape, so with graphs a batch is padded to the next of these.
FIXED_BATCHES = 1, 4, 16, 64

Forward = Callable[[Tensor], Tensor]


def capture(forward: Forward, example: Tensor) -> Forward:
    """`forward` as a CUDA graph, for batches like `example`. Its outputs are overwritten."""
    pixels, stream = example.cuda(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # libraries choose their kernels in a first run
        forward(pixels)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        outputs = forward(pixels)

    def replay(batch: Tensor) -> Tensor:
        pixels.copy_(batch)
        graph.replay()
        return outputs

    return replay


class TorchRuntime:
    def __init__(self, module: nn.Module, device: str, half: bool, graphs: bool = False) -> None:
        self._module = module.to(device)
        self._device = device
        self._half = half
        self._graphs: dict[int, Forward] | None = {} if graphs else None
        self._lock = threading.Lock()
        self.batch_size = LARGEST_BATCH[device]

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        outputs: list[Floats] = []
        while len(outputs) < len(pictures):
            batch = np.stack(pictures[len(outputs) : len(outputs) + self.batch_size])
            try:
                with self._lock, torch.inference_mode():
                    outputs.extend(self._run(batch).numpy(force=True).copy())
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.batch_size = len(batch) // 2
                log.warning("Out of GPU memory; batches are now of %d", self.batch_size)
        return np.stack(outputs)

    def _run(self, batch: Pixels) -> Tensor:
        if self._graphs is None:
            return self._forward(torch.from_numpy(batch).to(self._device))
        size = next(size for size in FIXED_BATCHES if size >= len(batch))
        padded = torch.from_numpy(np.pad(batch, [(0, size - len(batch)), (0, 0), (0, 0), (0, 0)]))
        if size not in self._graphs:
            self._graphs[size] = capture(self._forward, padded)
        return self._graphs[size](padded)[: len(batch)]

    def _forward(self, pixels: Tensor) -> Tensor:
        # Autocast keeps norms and softmax in fp32, where SigLIP's few huge activations need it.
        with torch.autocast(self._device, torch.half, self._half, cache_enabled=False):
            outputs: Tensor = self._module(pixels)
        return outputs.float()
