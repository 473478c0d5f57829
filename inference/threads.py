"""One pool of threads, a core each, for decoding and for compiled inference."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from core.machine import core_count


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(core_count(), thread_name_prefix="core")


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Maps on all cores. `work` must release the GIL to gain anything, and must not call this."""
    return [work(items[0])] if len(items) == 1 else list(_pool().map(work, items))
