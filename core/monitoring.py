"""Prometheus metrics, and the server of /health, /ready and /metrics."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Literal

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest
from redis.exceptions import RedisError

from core.ports import listen, serving
from core.settings import Settings

log = logging.getLogger(__name__)

BATCH_SIZE = Histogram(
    "dogbot_batch_size", "Photos in one batch", buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256)
)
STAGE_SECONDS = Histogram(
    "dogbot_stage_seconds",
    "Time spent in each stage of a photo's way",
    ["stage"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300),
)
OUTCOMES = Counter("dogbot_outcomes", "How pieces of work ended", ["outcome"])
_QUEUE_DEPTH = Gauge("dogbot_queue_depth", "Unfinished entries", ["queue"])
_QUEUE_AGE = Gauge("dogbot_queue_age_seconds", "Age of the oldest unfinished entry", ["queue"])

_PROBE_SECONDS = 4

Backlogs = Callable[[], Awaitable[Mapping[str, tuple[int, float]]]]
"""Asks Redis for each queue's depth and the age of its oldest entry in seconds, by its name."""
Check = Callable[[], Awaitable[str | None]]
"""Tries something that the part needs. Returns what is wrong with it, in words, or None."""


async def _run_check(check: Check) -> str | None:
    try:
        return await asyncio.wait_for(check(), _PROBE_SECONDS)
    except RedisError, TimeoutError:
        return "Redis does not answer"


def _application(backlogs: Backlogs, checks: Sequence[Check]) -> web.Application:
    async def measure_queues() -> None:
        try:
            queues = await asyncio.wait_for(backlogs(), _PROBE_SECONDS)
        except RedisError, OSError:
            # No figure is better than a stale one.
            _QUEUE_DEPTH.clear()
            _QUEUE_AGE.clear()
            return
        for name, (depth, age) in queues.items():
            _QUEUE_DEPTH.labels(name).set(depth)
            _QUEUE_AGE.labels(name).set(age)

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def ready(_: web.Request) -> web.Response:
        if faults := list(filter(None, await asyncio.gather(*map(_run_check, checks)))):
            return web.Response(status=503, text="".join(f"{fault}\n" for fault in faults))
        return web.Response(text="ready\n")

    async def metrics(_: web.Request) -> web.Response:
        await measure_queues()
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes(
        [web.get("/health", health), web.get("/ready", ready), web.get("/metrics", metrics)]
    )
    return app


@asynccontextmanager
async def monitoring(
    settings: Settings, part: Literal["bot", "worker"], backlogs: Backlogs, *checks: Check
) -> AsyncIterator[int]:
    """Serves the endpoints, and yields their port. Enter it once the part can take work."""
    with listen(settings, settings.monitor_host, f"{part}_monitor_port") as listener:
        port: int = listener.getsockname()[1]
        async with serving(_application(backlogs, checks), listener):
            log.info("The %s is ready", part, extra={"monitor_port": port})
            yield port
