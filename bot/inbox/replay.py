"""Replay: a handler that is cut short is run again from the top, and repeats no message.

Each run of a handler is an `Attempt`. An `Interruption` ends it early, and so does a crash. Every
call that it makes to Telegram passes through `ReplayingCaller`, which saves Telegram's answer in
the update's `CallLog`. When a later attempt makes the same call, it gets that answer back, and
nothing is sent.
"""

import asyncio
import hashlib
import itertools
import json
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from telegram import Update
from telegram.error import BadRequest, ChatMigrated, Forbidden, RetryAfter, TelegramError
from telegram.ext import BaseRateLimiter

from bot import handlers
from bot.api.transport import NoResponseError, seconds_to_wait
from bot.context import Context, Notice
from bot.inbox.queue import ClaimedUpdate
from bot.inbox.redaction import without_names, without_players
from bot.inbox.slots import Slot
from bot.limits.pacing import ChatBusyError, Pacer
from core.monitoring import STAGE_SECONDS

log = logging.getLogger(__name__)

Reply = bool | dict[str, Any] | list[dict[str, Any]]
Request = Callable[[], Awaitable[Reply]]

SENDS_AT_ONCE = 8
"""A crash can repeat only the messages that are on their way, so those are few."""

_OVERDUE_SECONDS = 0.5
_REPLY = "reply"
_MOST_UNCONFIRMED = 2
_LEFT_TO_THE_CALLER = ("getFile", "sendChatAction", "answerCallbackQuery")


class Interruption(BaseException):
    """Ends an attempt. Like a cancellation it is no Exception, so it passes through the handler."""


class RetryLater(Interruption):
    """Run the handler again after `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class TelegramUnavailable(Interruption):
    """Telegram did not answer properly. Run the handler again after a growing pause."""


class WorkerUnavailable(Interruption):
    """No worker can answer the photo yet. Run the handler again when one can."""


class OverQuota(Interruption):
    """The update is past a limit, and gets no answer."""


class ClaimLost(Interruption):
    """This process was taken for dead, and another has the update now."""


class UnconfirmedError(Exception):
    """A message and its one repeat got no response. Either may have arrived, so no more follow."""


class CallLog:
    """The calls to Telegram that were made for one update, with their results.

    A call is stored as `PURPOSE:METHOD:NUMBER`, with a digest of what it said and where. An
    attempt that says something else makes a new call, and never gets another call's result.
    """

    def __init__(self, claimed: ClaimedUpdate) -> None:
        self._claimed = claimed
        self._used: set[str] = set()
        self.purpose = _REPLY
        """Why the calls that follow are made: for the reply, or for a notice."""

    @property
    def has_replied(self) -> bool:
        return f"call:{_REPLY}:send:0" in self._claimed.fields

    def saved_result(self, method: str, digest: bytes) -> Reply | None:
        """The result of this call in an earlier attempt, or None if it is a new call."""
        fields = self._claimed.fields
        earlier = [name for name in self._saved_names(method) if name not in self._used]
        for name in earlier:
            if fields.get(f"digest:{name}", digest) == digest:  # format 1 stored no digests
                self._used.add(name)
                result: Reply = json.loads(fields[f"call:{name}"])
                return result
        if earlier:
            log.warning("A replayed handler made a new call", extra={"update": self._claimed.id})
        return None

    async def call_and_save(self, method: str, digest: bytes, request: Request) -> Reply:
        if not await self._claimed.is_still_claimed():
            raise ClaimLost
        counter = f"unconfirmed:{digest.decode()}"
        unconfirmed = int(self._claimed.fields.get(counter, 0))
        if unconfirmed >= _MOST_UNCONFIRMED:
            raise UnconfirmedError
        try:
            result: Reply = without_players(without_names(await request()))
        except NoResponseError:
            if method.startswith("send"):  # any other call does no harm by being repeated
                await self._claimed.set_fields({counter: b"%d" % (unconfirmed + 1)})
            raise
        name = self._name(method, len(self._saved_names(method)))
        self._used.add(name)
        saved = {f"call:{name}": json.dumps(result).encode(), f"digest:{name}": digest}
        await self._claimed.set_fields(saved)
        return result

    def _name(self, method: str, number: int) -> str:
        # All sends count as one method, since text may stand in for a photo with that caption.
        return f"{self.purpose}:{'send' if method.startswith('send') else method}:{number}"

    def _saved_names(self, method: str) -> list[str]:
        names = (self._name(method, number) for number in itertools.count())
        return list(itertools.takewhile(lambda name: f"call:{name}" in self._claimed.fields, names))


def _digest(parameters: dict[str, Any]) -> bytes:
    """What a call says, and where. Its picture and buttons may differ between attempts."""
    replying = parameters.get("reply_parameters")
    identity = [
        parameters.get("text") or parameters.get("caption"),
        *map(parameters.get, ("chat_id", "message_id", "inline_message_id")),
        replying.message_id if replying else None,
    ]
    return hashlib.blake2b(repr(identity).encode(), digest_size=8).hexdigest().encode()


@dataclass
class Attempt:
    """One run of a handler."""

    claimed: ClaimedUpdate
    update: Update
    context: Context
    slot: Slot
    calls: CallLog
    downloaded: dict[str, bytes] = field(default_factory=dict)
    """Small files that it has fetched, by unique id, in case it draws on them too."""
    cleanup: ExitStack = field(default_factory=ExitStack)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Makes it the attempt to which this task's calls belong."""
        token = current_attempt.set(self)
        try:
            with self.cleanup:
                yield
        finally:
            current_attempt.reset(token)

    async def notify(self, notice: Notice) -> None:
        """Sends a notice: once for an update, never after its reply, and only to one who asked."""
        if self.context.asked and not self.calls.has_replied:
            self.calls.purpose = notice
            try:
                with suppress(UnconfirmedError):  # the reply must not be lost for a notice
                    await handlers.notify(self.update, self.context, notice)
            finally:
                self.calls.purpose = _REPLY


current_attempt: ContextVar[Attempt] = ContextVar("current_attempt")


class ReplayingCaller(BaseRateLimiter[None]):
    """Makes each call of a handler once, within the send limits, or else interrupts the attempt.

    It is a rate limiter only because that is where python-telegram-bot lets us see every call.
    """

    def __init__(self, pacer: Pacer) -> None:
        self._pacer = pacer
        self._in_flight = asyncio.Semaphore(SENDS_AT_ONCE)

    async def initialize(self) -> None:
        """It needs no preparation."""

    async def shutdown(self) -> None:
        """It holds nothing of its own."""

    async def close(self) -> None:
        """Waits for the messages that are on their way, and holds back all later ones."""
        await asyncio.gather(*(self._in_flight.acquire() for _ in range(SENDS_AT_ONCE)))

    async def process_request(
        self,
        callback: Callable[..., Coroutine[Any, Any, Reply]],
        args: Any,  # noqa: ANN401
        kwargs: dict[str, Any],
        endpoint: str,
        data: dict[str, Any],
        rate_limit_args: None,
    ) -> Reply:
        request, attempt = partial(callback, *args, **kwargs), current_attempt.get(None)
        if attempt is None or endpoint in _LEFT_TO_THE_CALLER:
            return await request()
        try:
            if endpoint.startswith("get"):
                return await request()
            return await self._call_once(attempt.calls, endpoint, data, request)
        except BadRequest, Forbidden:
            raise
        except ChatBusyError as busy:
            raise RetryLater(busy.seconds) from None
        except RetryAfter as error:
            wait = seconds_to_wait(error)
            log.warning("Telegram asks for a pause", extra={"method": endpoint, "seconds": wait})
            if "chat_id" in data:
                await self._pacer.pause(data["chat_id"], wait)
            raise RetryLater(wait) from None
        except TelegramError as error:
            log.warning("A call to Telegram failed", extra={"method": endpoint, "reason": error})
            raise TelegramUnavailable from None

    async def _call_once(
        self, calls: CallLog, method: str, data: dict[str, Any], request: Request
    ) -> Reply:
        digest = _digest(data)
        if (saved := calls.saved_result(method, digest)) is not None:
            return saved
        call_and_save = partial(calls.call_and_save, method, digest)
        if "chat_id" not in data:
            return await call_and_save(request)
        try:
            return await self._send(data["chat_id"], call_and_save, request)
        except ChatMigrated as error:
            data["chat_id"] = error.new_chat_id
            data.pop("reply_parameters", None)  # that id is another message's there
            return await self._send(error.new_chat_id, call_and_save, request)

    async def _send(
        self, chat_id: int, call_and_save: Callable[[Request], Awaitable[Reply]], request: Request
    ) -> Reply:
        """Counts a message as in flight until it is sent and saved, unless Telegram is slow."""
        in_flight = ExitStack()

        async def request_or_make_way() -> Reply:
            overdue = asyncio.get_running_loop().call_later(_OVERDUE_SECONDS, in_flight.close)
            try:
                return await request()
            finally:
                overdue.cancel()

        async with self._pacer.sending(chat_id):
            await self._in_flight.acquire()
            in_flight.callback(self._in_flight.release)
            with in_flight, STAGE_SECONDS.labels("send").time():
                return await call_and_save(request_or_make_way)
