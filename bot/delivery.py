"""Every call that a handler makes to Telegram: paced, made once, and put off when it fails."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from datetime import timedelta
from functools import partial
from typing import Any

from telegram.error import BadRequest, ChatMigrated, Forbidden, RetryAfter, TelegramError
from telegram.ext import BaseRateLimiter

from bot.inbox.replay import Attempt, ClaimLost, RetryLater, TelegramUnavailable, current_attempt
from bot.limits import Limits
from core.monitoring import STAGE_SECONDS

log = logging.getLogger(__name__)

Reply = bool | dict[str, Any] | list[dict[str, Any]]
Request = Callable[[], Awaitable[Reply]]

SENDS_AT_ONCE = 8
"""A crash can repeat only the messages that are on their way, so those are few."""

_OVERDUE_SECONDS = 0.5


def seconds_to_wait(error: RetryAfter) -> float:
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


class Delivery(BaseRateLimiter[None]):
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._places = asyncio.Semaphore(SENDS_AT_ONCE)

    async def initialize(self) -> None:
        """It needs no preparation."""

    async def shutdown(self) -> None:
        """It holds nothing of its own."""

    async def close(self) -> None:
        """Waits for the messages that are on their way, and holds back all later ones."""
        await asyncio.gather(*(self._places.acquire() for _ in range(SENDS_AT_ONCE)))

    async def process_request(
        self,
        callback: Callable[..., Coroutine[Any, Any, Reply]],
        args: Any,  # noqa: ANN401
        kwargs: dict[str, Any],
        endpoint: str,
        data: dict[str, Any],
        rate_limit_args: None,
    ) -> Reply:
        request, run = partial(callback, *args, **kwargs), current_attempt.get()
        if run is None or endpoint in ("getFile", "sendChatAction"):  # their callers cope
            return await request()
        try:
            try:
                return await self._call(run, endpoint, data.get("chat_id"), request)
            except ChatMigrated as error:
                data["chat_id"] = error.new_chat_id
                data.pop("reply_parameters", None)  # that id is another message's there
                return await self._call(run, endpoint, error.new_chat_id, request)
        except (BadRequest, Forbidden):
            raise
        except RetryAfter as error:
            wait = seconds_to_wait(error)
            log.warning("Telegram asks for a pause", extra={"method": endpoint, "seconds": wait})
            if "chat_id" in data:
                await self._limits.pause(data["chat_id"], wait)
            raise RetryLater(wait) from None
        except TelegramError as error:
            log.warning("A call to Telegram failed", extra={"method": endpoint, "reason": error})
            raise TelegramUnavailable from None

    async def _call(
        self, run: Attempt, method: str, chat_id: int | None, request: Request
    ) -> Reply:
        if method.startswith("get"):
            return await request()
        name = run.name_call(method)
        if run.turn.recall(name) is None:
            if chat_id is None:
                await _record(run, name, request)
            else:
                await self._limits.pace(chat_id)
                await self._send(run, name, request)
        run.count_call(name)
        reply: Reply = run.turn.recall(name)
        return reply

    async def _send(self, run: Attempt, name: str, request: Request) -> None:
        """Holds a place until the message is sent and recorded, unless Telegram is slow."""
        released = False

        def release() -> None:
            nonlocal released
            if not released:
                released = True
                self._places.release()

        async def request_or_make_way() -> Reply:
            overdue = asyncio.get_running_loop().call_later(_OVERDUE_SECONDS, release)
            try:
                return await request()
            finally:
                overdue.cancel()

        await self._places.acquire()
        try:
            with STAGE_SECONDS.labels("send").time():
                await _record(run, name, request_or_make_way)
        finally:
            release()


async def _record(run: Attempt, name: str, request: Request) -> None:
    if not await run.turn.is_ours():
        raise ClaimLost
    await run.turn.record(name, await request())
