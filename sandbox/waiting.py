"""Waiting for a condition without polling."""

import asyncio
from collections.abc import Callable

TIMEOUT_SECONDS = 60.0
"""Seconds that a wait lasts unless told otherwise."""


class Signal:
    """Wakes those who wait for something to change."""

    __slots__ = ("_event",)

    def __init__(self) -> None:
        self._event: asyncio.Event | None = None

    def fire(self) -> None:
        if self._event:
            self._event.set()
            self._event = None

    async def until[T](self, check: Callable[[], T | None], what: str, within: float | None) -> T:
        """Returns the first true value of `check`, or raises TimeoutError naming `what`."""
        try:
            async with asyncio.timeout(within):
                while not (value := check()):
                    self._event = self._event or asyncio.Event()
                    await self._event.wait()
        except TimeoutError:
            raise TimeoutError(f"waited {within} s for {what}") from None
        return value
