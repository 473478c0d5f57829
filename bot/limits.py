"""Send limits, quotas and the right to poll, shared by all replicas. limits.lua has the figures."""

import asyncio
from pathlib import Path

from redis.asyncio import Redis

from bot.inbox.queue import ClaimedUpdate
from bot.inbox.replay import RetryLater
from core.redis import Script
from core.settings import Settings
from core.streams import process_name

FLOOD = 50
"""More updates than this, waiting in one chat, are a flood."""

_WAIT_IN_PLACE_MS = 1200


class Limits:
    def __init__(self, redis: Redis, prefix: str, settings: Settings) -> None:
        self._script = Script(redis, prefix, Path(__file__).with_suffix(".lua"))
        self._settings = settings
        self._replica = process_name()

    async def pace(self, chat_id: int) -> None:
        """Returns when a message may go to the chat, or parks the run if that is far off."""
        reserved = not self._settings.pacing
        while not reserved:
            reserved, wait_ms = await self._script("reserve_send", chat_id)
            if not reserved and wait_ms > _WAIT_IN_PLACE_MS:
                raise RetryLater(wait_ms / 1000)
            await asyncio.sleep(wait_ms / 1000)

    async def pause(self, chat_id: int, seconds: float) -> None:
        await self._script("pause", chat_id, int(seconds * 1000))

    async def charge(
        self, turn: ClaimedUpdate, sender: int, photos: int, asked: bool
    ) -> tuple[bool, bool]:
        """Whether the photos are within the quota, and whether to tell the chat to slow down."""
        accounts = (turn.lane, sender) if asked else (f"unasked:{turn.lane}",) * 2
        allowed, tell = await self._script(
            "charge",
            *accounts,
            turn.id,
            photos,
            self._settings.photos_per_hour,
            int(turn.waiting > FLOOD),
        )
        return bool(allowed), bool(tell)

    async def lead(self, seconds: int) -> bool:
        """Whether this replica is the one to poll for the next `seconds`. 0 gives that up."""
        return bool(await self._script("lead", self._replica, seconds * 1000))

    async def aclose(self) -> None:
        await self._script.aclose()
