"""How much one sender or chat may ask, so that nobody can crowd out the others."""

from pathlib import Path
from typing import NamedTuple

from redis.asyncio import Redis

from bot.inbox.queue import ClaimedUpdate
from core.redis import RedisUnavailableError, Script

FLOOD_SIZE = 50
"""More updates than this, waiting in one chat, are a flood."""


class Rate(NamedTuple):
    """`burst` updates at once, and then one each `interval_ms`."""

    burst: int
    interval_ms: int


# A group gets 20 messages a minute, and one member must not be able to use them all.
GROUP_RATE = Rate(burst=8, interval_ms=6000)
PRIVATE_RATE = Rate(burst=20, interval_ms=1000)
INLINE_RATE = Rate(burst=60, interval_ms=250)  # each letter typed is a query


class Charge(NamedTuple):
    allowed: bool
    tell: bool
    """Whether this update is the one to be answered with a notice to slow down."""


class Quota:
    def __init__(self, redis: Redis, prefix: str, photos_per_hour: int) -> None:
        self._script = Script(redis, prefix, Path(__file__).with_suffix(".lua"))
        self._photos_per_hour = photos_per_hour

    async def charge_photos(
        self, claimed: ClaimedUpdate, sender: int, photos: int, *, asked: bool
    ) -> Charge:
        """Counts photos against the hourly quotas. Unasked ones have a quota of their own."""
        accounts = (claimed.queue, sender) if asked else (f"unasked:{claimed.queue}",) * 2
        flooding = int(claimed.waiting > FLOOD_SIZE)
        reply = await self._script.call_with_timeout(
            "charge_photos", *accounts, claimed.id, photos, self._photos_per_hour, flooding
        )
        return Charge(*map(bool, reply))

    async def charge_update(self, bucket: str, update_id: str, sent: float, rate: Rate) -> Charge:
        """Counts an update that was sent at the Unix time `sent`."""
        try:
            reply = await self._script.call_with_timeout(
                "charge_update", bucket, update_id, int(sent * 1000), *rate
            )
        except RedisUnavailableError:  # /help and /forget must work without the jobs server
            return Charge(allowed=True, tell=False)
        return Charge(*map(bool, reply))

    async def aclose(self) -> None:
        await self._script.aclose()
