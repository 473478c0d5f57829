"""Keeps the device busy: a long list in overlapping batches, and a batch photo by photo."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from core.errors import ImageFault
from core.machine import core_count
from core.verdict import Verdict
from inference.recognizer import Recognizer

# While one batch is at a stage with work for a single core, or on the GPU, the other decodes.
AT_ONCE = 2


def in_batches[Item, Result](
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


class PhotoByPhoto:
    """Runs each photo in its own thread, for runtimes that gain nothing from batches."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.model_id = recognizer.model_id
        self.batch_size = recognizer.batch_size
        self._recognizer = recognizer
        # Spare threads decode while others wait for a backbone.
        self._pool = ThreadPoolExecutor(2 * core_count(), thread_name_prefix="photo")

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        return list(
            self._pool.map(lambda photo: self._recognizer.identify([photo], top)[0], photos)
        )
