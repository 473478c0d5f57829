"""One pool of threads, a core each, for decoding and for compiled inference."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from core.machine import core_count

_is_on_one_core = False


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(core_count(), thread_name_prefix="core")


def use_one_core() -> None:
    """For a process whose siblings have the other cores."""
    global _is_on_one_core
    _is_on_one_core = True


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Maps on all cores. `work` must release the GIL to gain anything, and must not call this."""
    in_turn = _is_on_one_core or len(items) == 1
    return list(map(work, items) if in_turn else _pool().map(work, items))
