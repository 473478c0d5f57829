import socket

import aiohttp
import pytest
from redis.asyncio import Redis

from core.errors import SetupError
from core.monitoring import OUTCOMES, monitoring
from core.settings import Settings


async def get(port, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
        return response.status, await response.text()


async def no_queues():
    return {}


async def test_readiness_and_queue_figures_follow_redis(own_redis, own_settings):
    async def backlogs():
        async with Redis.from_url(own_redis.durable.url, retry=None) as redis:
            return {"updates": (await redis.incrby("depth", 7), 1.5)}

    async def check():
        await backlogs()

    OUTCOMES.labels("tested").inc()
    async with monitoring(own_settings, "bot", backlogs, check) as port:
        _, metrics = await get(port, "/metrics")
        assert 'dogbot_queue_depth{queue="updates"} 7.0' in metrics
        assert 'dogbot_queue_age_seconds{queue="updates"} 1.5' in metrics
        assert await get(port, "/ready") == (200, "ready\n")

        own_redis.durable.kill()
        assert (await get(port, "/ready"))[0] == 503
        assert (await get(port, "/health"))[0] == 200
        _, metrics = await get(port, "/metrics")
        assert 'dogbot_outcomes_total{outcome="tested"} 1.0' in metrics
        assert "dogbot_queue_depth{" not in metrics

        own_redis.durable.start()
        assert (await get(port, "/ready"))[0] == 200


async def test_a_second_worker_moves_off_the_default_port():
    async with (
        monitoring(Settings(), "worker", no_queues) as first,
        monitoring(Settings(), "worker", no_queues) as second,
    ):
        assert first != second
        assert (await get(second, "/health"))[0] == 200


async def test_a_chosen_port_that_is_taken_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(bot_monitor_port=taken.getsockname()[1])
        with pytest.raises(SetupError, match="DOGBOT_BOT_MONITOR_PORT"):
            async with monitoring(settings, "bot", no_queues):
                pass
