"""One pool of threads, a core each, for decoding and for compiled inference."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from core.machine import core_count

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(core_count(), thread_name_prefix="core")


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Maps on all cores. `work` must release the GIL to gain anything, and must not call this."""
    return [work(items[0])] if len(items) == 1 else list(_pool().map(work, items))
