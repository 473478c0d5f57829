"""Keeps the device busy: a long list in overlapping batches, and several groups in one batch."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, islice

from inference.recognizer import Recognizer

# Results come in order, so one slow photo would idle the other threads without work to go on to.
_ROUNDS_AHEAD = 8


def in_batches[Item, Result](
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], recognizer: Recognizer
) -> Iterator[Result]:
    """The results in order, from as many batches at once as keep the recognizer busy."""
    threads = recognizer.batches_at_once
    pool = ThreadPoolExecutor(threads)
    try:
        batches = batched(items, recognizer.batch_size, strict=False)
        for results in pool.map(work, batches, buffersize=_ROUNDS_AHEAD * threads):
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)


def in_one_batch[Item, Result](
    work: Callable[[list[Item]], Sequence[Result]], groups: Sequence[Sequence[Item]]
) -> list[list[Result]]:
    """Gives `work` the items of all groups at once, and deals its results back to them."""
    items = [item for group in groups for item in group]
    results = iter(work(items) if items else ())
    return [list(islice(results, len(group))) for group in groups]
