"""Replays a network's kernels as one CUDA graph, since Python launches them too slowly."""

import logging
import threading
from collections.abc import Callable

import torch
from torch import Tensor

log = logging.getLogger(__name__)

Forward = Callable[[Tensor], Tensor]

_CAPTURING = threading.Lock()  # torch allows one capture at a time


def capture(forward: Forward, pixels: Tensor) -> Callable[[], Tensor]:
    """`forward(pixels)` as a graph. Each replay reads `pixels` anew, and overwrites its outputs."""
    graph = torch.cuda.CUDAGraph()
    with _CAPTURING:
        forward(pixels)  # libraries choose their kernels in a first run
        # Other threads go on running their own backbones meanwhile.
        with torch.cuda.graph(
            graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"
        ):
            outputs = forward(pixels)

    def replay() -> Tensor:
        graph.replay()
        return outputs

    return replay


class CudaGraphs:
    """A graph has one shape, so a batch is padded to a power of two, which has its own graph."""

    def __init__(self, forward: Forward) -> None:
        self._forward = forward
        self._graphs: dict[int, tuple[Tensor, Callable[[], Tensor]]] = {}
        self._can_capture = True

    def __call__(self, batch: Tensor) -> Tensor:
        size = 1 << (len(batch) - 1).bit_length()
        if size not in self._graphs and self._can_capture:
            self._capture(batch.new_zeros(size, *batch.shape[1:]))
        if size not in self._graphs:
            return self._forward(batch)
        pixels, replay = self._graphs[size]
        pixels[: len(batch)] = batch
        return replay()[: len(batch)]

    def _capture(self, pixels: Tensor) -> None:
        try:
            self._graphs[len(pixels)] = pixels, capture(self._forward, pixels)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:  # a network that waits for the GPU midway has no graph
            self._can_capture = False
            log.warning("A backbone runs without CUDA graphs, and so more slowly: %s", error)
