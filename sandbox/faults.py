"""Bad weather on demand: refusals, delays and broken connections."""

import asyncio
import contextlib
import random
from dataclasses import dataclass, field
from http import HTTPStatus

from sandbox.protocol import ApiError
from sandbox.waiting import TIMEOUT_SECONDS, Signal


@dataclass(eq=False)
class Fault:
    """Strikes calls of the methods whose names start with `on`; "download" is one of them.

    A struck call waits `delay` seconds, and then is refused with `status`, loses its connection
    (`drop`), or goes on as usual. With `delivered`, the call takes effect before all that.
    """

    on: str | tuple[str, ...]
    chat_id: int | None = None
    times: int | None = 1
    """None is for ever."""
    chance: float = 1.0

    delay: float = 0
    """`math.inf` holds calls until `lift`."""
    status: int | None = None
    description: str | None = None
    retry_after: int | None = None
    """Implies status 429."""
    drop: bool = False
    """A download breaks off half way."""
    delivered: bool = False

    strikes: int = field(default=0, init=False)
    _lifted: asyncio.Event = field(default_factory=asyncio.Event, init=False, repr=False)
    _struck: Signal = field(default_factory=Signal, init=False, repr=False)
    _dice: random.Random = field(default_factory=lambda: random.Random(0), init=False, repr=False)

    def lift(self) -> None:
        """Ends the fault, and the delay of the calls that it holds."""
        self._lifted.set()

    async def struck(self, times: int = 1, within: float = TIMEOUT_SECONDS) -> None:
        await self._struck.until(lambda: self.strikes >= times, f"{self} to strike", within)

    def strike(self, method: str, chat_id: object) -> bool:
        if (
            self._lifted.is_set()
            or self.strikes == self.times
            or not method.startswith(self.on)
            or self.chat_id not in (None, chat_id)
            or self._dice.random() >= self.chance
        ):
            return False
        self.strikes += 1
        self._struck.fire()
        return True

    async def hold(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._lifted.wait(), min(self.delay, 24 * 3600))

    def refusal(self) -> ApiError | None:
        if self.retry_after is not None:
            return ApiError.flood(self.retry_after)
        if self.status:
            return ApiError(self.status, self.description or HTTPStatus(self.status).phrase)
        return None
