"""Keeps the device busy: a long list in overlapping batches, and a batch in several threads."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import batched, islice

from core.errors import ImageFault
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


class InThreads:
    """Splits a batch among threads, so that some decode while others wait for a backbone."""

    def __init__(self, recognizer: Recognizer, photos_each: int, threads: int) -> None:
        self.model_id = recognizer.model_id
        self.batch_size = recognizer.batch_size
        self._recognizer = recognizer
        self._photos_each = photos_each
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="photo")

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        shares = batched(photos, self._photos_each, strict=False)
        answers = self._pool.map(lambda share: self._recognizer.identify(share, top), shares)
        return [answer for share in answers for answer in share]


def in_one_batch[Item, Result](
    work: Callable[[list[Item]], Sequence[Result]], groups: Sequence[Sequence[Item]]
) -> list[list[Result]]:
    """Gives `work` the items of all groups at once, and deals its results back to them."""
    items = [item for group in groups for item in group]
    results = iter(work(items) if items else ())
    return [list(islice(results, len(group))) for group in groups]
