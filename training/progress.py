"""Progress bars for long steps, on standard error and only in a terminal."""

from collections.abc import Iterable

from rich import progress
from rich.console import Console


def track[T](items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    console = Console(stderr=True)
    if not console.is_terminal or total == 0:
        return items
    return progress.track(items, description, total, console=console, transient=True)
