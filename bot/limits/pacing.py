"""Keeps all replicas together within Telegram's send limits. pacing.lua has the figures."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from redis.asyncio import Redis

from core.redis import RedisUnavailableError, Script

_LONGEST_SLEEP_SECONDS = 1.2


class ChatBusyError(Exception):
    """The chat may get no message for `seconds`, which is too long to wait in place."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Pacer:
    """Holds messages back until the limits allow them.

    While the jobs server is away it lets every message go, so that the bot can still speak.
    """

    def __init__(self, redis: Redis, prefix: str, *, enabled: bool) -> None:
        self._script = Script(redis, prefix, Path(__file__).with_suffix(".lua"))
        self._enabled = enabled
        self._first_in_line = asyncio.Lock()

    @asynccontextmanager
    async def sending(self, chat_id: int) -> AsyncIterator[None]:
        """Enters when one message may go to the chat. Send it inside the block."""
        if not self._enabled:
            yield
            return
        send = secrets.token_hex(8)
        with suppress(RedisUnavailableError):
            while seconds := await self._start(chat_id, send):
                if seconds > _LONGEST_SLEEP_SECONDS:
                    raise ChatBusyError(seconds)
                await asyncio.sleep(seconds)
        try:
            yield
        finally:
            with suppress(RedisUnavailableError):
                await self._script.call_with_timeout("end_send", chat_id, send)

    async def _start(self, chat_id: int, send: str) -> float:
        """Waits in line for the limit that all chats share. Returns the chat's own wait, or 0."""
        async with self._first_in_line:
            while True:
                wait_ms, shared = await self._script.call_with_timeout("start_send", chat_id, send)
                if not shared:
                    return float(wait_ms / 1000)
                await asyncio.sleep(wait_ms / 1000)

    async def pause(self, chat_id: int, seconds: float) -> None:
        """Holds back the chat's messages, as Telegram has asked."""
        with suppress(RedisUnavailableError):
            await self._script.call_with_timeout("pause", chat_id, int(seconds * 1000))

    async def aclose(self) -> None:
        await self._script.aclose()
