"""Keeps a recognizer fed from a long list."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# While one batch is at a stage with work for a single core, or on the GPU, the other decodes.
AT_ONCE = 2


def in_batches(
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], size: int
) -> Iterator[Result]:
    """The results in order. A batch of one photo is the classic pipeline's, and runs alone."""
    at_once = AT_ONCE if size > 1 else 1
    running: deque[Future[list[Result]]] = deque()
    with ThreadPoolExecutor(at_once) as pool:
        for start in range(0, len(items), size):
            running.append(pool.submit(work, items[start : start + size]))
            if len(running) > at_once:
                yield from running.popleft().result()
        for batch in running:
            yield from batch.result()
