"""Has Redis rewrite its files, in which deleted data otherwise stays."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from core.redis import configuration

log = logging.getLogger(__name__)

ROUTINE_SECONDS = 3600
# However often it is asked for, a rewrite comes no sooner than this after the last one asked for.
MIN_INTERVAL_SECONDS = 60
_CHECK_SECONDS = 1
# Long enough for the /forget that asked to be answered, and so to be deleted itself.
_SETTLE_SECONDS = 2


class Compaction:
    """Rewrites each hour, and soon after a request. One replica does it for all."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._hourly_key = f"{prefix}hourly"
        # Two counters, so that a request stands until a rewrite that began after it has ended.
        self._requested_key = f"{prefix}compaction:requested"
        self._served_key = f"{prefix}compaction:served"
        self._recent_key = f"{prefix}compaction:recent"
        self._failed_key = f"{prefix}compaction:failed"

    async def request(self) -> None:
        await self._redis.incr(self._requested_key)

    async def works(self) -> bool:
        """Whether the last rewrite succeeded. Hosted servers forbid them."""
        return not await self._redis.exists(self._failed_key)

    async def serve(self) -> None:
        redis = self._redis
        while True:
            requested, served = await redis.mget(self._requested_key, self._served_key)
            if requested and requested != served:
                if await redis.set(self._recent_key, 1, nx=True, ex=MIN_INTERVAL_SECONDS):
                    await asyncio.sleep(_SETTLE_SECONDS)
                    await self._compact()
                    await redis.set(self._served_key, requested)
            elif await redis.set(self._hourly_key, 1, nx=True, ex=ROUTINE_SECONDS):
                await self._compact()
            await asyncio.sleep(_CHECK_SECONDS)

    async def _compact(self) -> None:
        try:
            await self.rewrite_files()
        except ResponseError as error:
            log.warning("Redis keeps erased data in its files", extra={"reason": error})
            await self._redis.set(self._failed_key, 1)
        else:
            await self._redis.delete(self._failed_key)

    async def rewrite_files(self) -> None:
        """Rewrites the append-only file and the snapshot, whichever the server keeps."""
        config = await configuration(self._redis, "appendonly", "save")
        if config.get("appendonly") != "no":
            await self._run_in_background(self._redis.bgrewriteaof, "aof_last_bgrewrite_status")
        if config.get("save") != "":
            await self._run_in_background(self._redis.bgsave, "rdb_last_bgsave_status")

    async def _run_in_background(
        self, start: Callable[[], Awaitable[object]], status_field: str
    ) -> None:
        await self._wait_until_idle()  # a rewrite that is under way began before the erasure
        try:
            await start()
        except ResponseError as error:
            if "in progress" not in str(error):  # one that began just now serves as well
                raise
        if (await self._wait_until_idle())[status_field] != "ok":
            raise ResponseError(f"{status_field} is not ok, and the server's log says why")

    async def _wait_until_idle(self) -> dict[str, object]:
        busy = "aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress"
        while any(map((info := await self._redis.info("persistence")).get, busy)):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        return dict(info)
