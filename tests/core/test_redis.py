import asyncio
from contextlib import aclosing

import pytest

from core import redis as our_redis
from core.errors import SetupError, TransientError
from core.jobs import JobQueue
from core.redis import FORMAT, connect


async def test_data_of_another_format_is_refused(settings):
    async with connect(settings.redis_url, settings.namespace) as redis:
        assert await redis.get(f"{settings.namespace}:format") == str(FORMAT).encode()
        await redis.set(f"{settings.namespace}:format", FORMAT + 1)
    with pytest.raises(SetupError, match=f"format {FORMAT + 1}.*Upgrade") as caught:
        await connect(settings.redis_url, settings.namespace).__aenter__()
    assert not isinstance(caught.value, TransientError)


async def test_a_missing_server_is_named_without_its_password(tmp_path, monkeypatch):
    monkeypatch.setattr(our_redis, "_START_PATIENCE", 0)
    with pytest.raises(TransientError, match="DOGBOT_REDIS_URL") as caught:
        await connect(f"unix://:hunter2@{tmp_path}/none.sock", "dogbot").__aenter__()
    assert "hunter2" not in str(caught.value)


async def test_a_wrong_password_is_no_outage(settings):
    url = settings.redis_url.replace("unix://", "unix://nobody:wrong@")
    with pytest.raises(SetupError) as caught:
        await connect(url, settings.namespace).__aenter__()
    assert not isinstance(caught.value, TransientError)


async def test_calls_wait_out_a_restart_and_a_full_server(own_redis, caplog):
    async with connect(own_redis.jobs.url, "dogbot") as redis:
        jobs = JobQueue(redis, "dogbot")
        async with aclosing(jobs):
            await jobs.workers()
            own_redis.jobs.kill()
            waiting = asyncio.create_task(jobs.backlog())
            await asyncio.to_thread(own_redis.jobs.start)
            assert await waiting == (0, 0)

            await redis.config_set("maxmemory", 1)
            writing = asyncio.create_task(jobs.script("submit", "job", "file", 1, 0, b"x"))
            while "refuses to write" not in caplog.text and not writing.done():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            await redis.config_set("maxmemory", 0)
            assert await writing == 1
