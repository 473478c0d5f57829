"""Updates that wait for the bot, and getUpdates."""

import contextlib
import itertools
import random
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from sandbox.protocol import ApiError, Json
from sandbox.waiting import Signal

MAX_POLL_SECONDS = 50
_LIFETIMES = {"inline_query": 30, "callback_query": 150}
_DAY = 24 * 3600


@dataclass(slots=True)
class Pending:
    update: Json
    line: int
    """Updates of one line, which is a chat or a querying user, reach a webhook in order."""
    expires: float
    owed: bool = False
    """Goes out once more, whatever offset the bot asks for."""


class UpdateQueue:
    def __init__(self, changed: Signal) -> None:
        # A bot that remembers an earlier run's ids must not take these for repeats.
        self.next_id = random.randrange(10**8, 2 * 10**9)
        self.allowed: list[str] = []
        self.pending: OrderedDict[int, Pending] = OrderedDict()
        self.forward: Callable[[Pending], None] | None = None
        self.polls = 0
        self._changed = changed
        self._arrived = Signal()
        self._turn = 0

    def add(self, kind: str, payload: Json, line: int) -> Json | None:
        """Returns the update, or None if the bot has not asked for that kind."""
        if self.allowed and kind not in self.allowed:
            return None
        update = {"update_id": self.next_id, kind: payload}
        self.next_id += 1
        self._offer(Pending(update, line, time.monotonic() + _LIFETIMES.get(kind, _DAY)))
        return update

    def repeat(self, update: Json) -> None:
        """Delivers an update again, as Telegram does when a confirmation is lost."""
        self._offer(Pending(update, 0, time.monotonic() + _DAY, owed=True))

    def restart_ids(self) -> None:
        """Goes on from a lower id, as Telegram may after an idle week."""
        self.next_id //= 2

    def confirm(self, update_id: int) -> None:
        self.pending.pop(update_id, None)
        self._changed.fire()

    async def poll(self, offset: int, limit: int, seconds: float) -> list[Json]:
        self.polls += 1
        self._confirm_before(offset)
        self.interrupt_poll()
        mine = self._turn
        with contextlib.suppress(TimeoutError):
            await self._arrived.until(
                lambda: self._turn != mine or bool(self.pending),
                "updates",
                min(seconds, MAX_POLL_SECONDS),
            )
        if self._turn != mine:
            raise ApiError(
                409,
                "terminated by other getUpdates request; "
                "make sure that only one bot instance is running",
            )
        now, updates = time.monotonic(), []
        for item in list(itertools.islice(self.pending.values(), min(max(limit, 1), 100))):
            item.owed = False
            if item.expires < now:
                self.confirm(item.update["update_id"])
            else:
                updates.append(item.update)
        return updates

    def interrupt_poll(self) -> None:
        self._turn += 1
        self._arrived.fire()

    def _offer(self, item: Pending) -> None:
        self.pending[item.update["update_id"]] = item
        if self.forward:
            self.forward(item)
        self._arrived.fire()

    def _confirm_before(self, offset: int) -> None:
        if offset < 0:
            confirmed = list(self.pending)[:offset]
        elif offset > self.next_id + 10:  # the real server ignores an offset from the future
            confirmed = []
        else:
            confirmed = list(itertools.takewhile(lambda number: number < offset, self.pending))
        for update_id in confirmed:
            if not self.pending[update_id].owed:
                self.confirm(update_id)
