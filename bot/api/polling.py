"""Intake by polling. Telegram hears that an update arrived only once it is in Redis."""

import asyncio
import json
import logging
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import urlencode

from redis.asyncio.lock import Lock
from redis.exceptions import LockError
from telegram import Bot
from telegram.error import NetworkError, RetryAfter, TelegramError

from bot.api.transport import WRONG_TOKEN, Transport, seconds_to_wait
from bot.inbox.intake import UPDATE_TYPES, Intake
from bot.inbox.queue import Json
from core.errors import SetupError
from core.tasks import best_effort, race

log = logging.getLogger(__name__)

WEBHOOK_IS_SET = (
    "This bot has a webhook, so it may be live elsewhere. Set DOGBOT_WEBHOOK_URL to serve that "
    "webhook, or run `dogbot delete-webhook` to poll from here instead."
)
LOCK_SECONDS = 5

_POLL_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 8


class Poller:
    """Polls for updates while it holds `lock`. Telegram allows one poller for a token."""

    def __init__(self, bot: Bot, transport: Transport, lock: Lock, intake: Intake) -> None:
        self._bot = bot
        self._transport = transport
        self._lock = lock
        self._intake = intake

    async def serve(self) -> None:
        try:
            while await self._lock.acquire(sleep=1):
                await race(self._poll(), self._keep_lock())
        finally:
            await best_effort(self._release_lock())

    async def _poll(self) -> None:
        offset, pause = 0, 0.0
        while True:
            try:
                updates = await self._fetch(offset)
            except TelegramError as error:
                log.warning("Could not fetch updates", extra={"reason": error.message[:200]})
                pause = min(2 * pause or 0.5, _LONGEST_PAUSE_SECONDS)
                told = seconds_to_wait(error) if isinstance(error, RetryAfter) else 0
                await asyncio.sleep(max(pause, told))
                continue
            await self._intake.accept(updates)
            # An empty answer leaves nothing to confirm, and ids may start anew below the offset.
            offset, pause = updates[-1]["update_id"] + 1 if updates else 0, 0

    async def _fetch(self, offset: int) -> list[Json]:
        """The next updates as plain JSON, which is what is stored."""
        allowed = json.dumps(UPDATE_TYPES)
        form = urlencode({"offset": offset, "timeout": _POLL_SECONDS, "allowed_updates": allowed})
        status, body = await self._transport.fetch("POST", f"{self._bot.base_url}/getUpdates", form)
        if status == HTTPStatus.UNAUTHORIZED:
            raise SetupError(WRONG_TOKEN)
        try:
            answer = json.loads(body)
        except ValueError:
            raise NetworkError(f"HTTP status {status}") from None
        if seconds := answer.get("parameters", {}).get("retry_after"):
            raise RetryAfter(timedelta(seconds=seconds))
        description = answer.get("description", f"HTTP status {status}")
        if status == HTTPStatus.CONFLICT and "webhook is active" in description:
            raise SetupError(WEBHOOK_IS_SET)
        if status != HTTPStatus.OK:
            raise NetworkError(description)
        updates: list[Json] = answer["result"]
        return updates

    async def _keep_lock(self) -> None:
        """Renews the lock, and returns when it is lost."""
        with suppress(LockError):
            while await self._lock.reacquire():  # noqa: ASYNC110
                await asyncio.sleep(1)

    async def _release_lock(self) -> None:
        with suppress(LockError):  # another replica has it
            await self._lock.release()
