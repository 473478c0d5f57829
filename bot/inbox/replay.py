"""One run of a handler, and the ways in which the machinery cuts it short."""

from collections import Counter
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field

from telegram import Update

from bot.context import Context, Notice
from bot.inbox.queue import ClaimedUpdate


class Interruption(BaseException):
    """Like a cancellation it is no Exception, so that it passes through the handler."""


class RetryLater(Interruption):
    """Run the handler again after `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class TelegramUnavailable(Interruption):
    """Telegram did not answer properly. Run the handler again after a growing pause."""


class WorkerUnavailable(Interruption):
    """No worker is alive. Run the handler again when one is."""


class OverQuota(Interruption):
    """The photos are past the quota."""


class ClaimLost(Interruption):
    """This process was taken for dead, and another has the update now."""


@dataclass
class Attempt:
    turn: ClaimedUpdate
    update: Update
    context: Context
    send_notice: Callable[[Update, Context, Notice], Awaitable[None]]
    asked: bool = True
    """False for photos that the bot looks at of its own accord, about which it stays quiet."""
    _purpose: str = "reply"
    _calls: Counter[str] = field(default_factory=Counter)

    def name_call(self, method: str) -> str:
        """The next call's name, which is the same in each run. Text may stand in for a photo."""
        kind = f"{self._purpose}:{'send' if method.startswith('send') else method}"
        return f"{kind}:{self._calls[kind]}"

    def count_call(self, name: str) -> None:
        self._calls[name.rpartition(":")[0]] += 1

    async def notify(self, notice: Notice) -> None:
        """Once for an update, however often that is run, and never after its reply."""
        if self.asked and not self.turn.recall("reply:send:0"):
            self._purpose = notice
            try:
                await self.send_notice(self.update, self.context, notice)
            finally:
                self._purpose = "reply"


current_attempt: ContextVar[Attempt | None] = ContextVar("current_run", default=None)
