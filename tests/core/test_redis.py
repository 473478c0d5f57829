import asyncio
from contextlib import aclosing

import pytest

from core import redis as our_redis
from core.errors import SetupError, TransientError
from core.jobs import JobQueue
from core.redis import FORMAT, connect, connect_for_jobs


async def test_data_of_another_format_is_refused(settings):
    async with connect(settings.redis_url, settings.namespace) as redis:
        assert await redis.get(f"{settings.namespace}:format") == str(FORMAT).encode()
        await redis.set(f"{settings.namespace}:format", FORMAT + 1)
    with pytest.raises(SetupError, match=f"format {FORMAT + 1}.*Upgrade") as caught:
        await connect(settings.redis_url, settings.namespace).__aenter__()
    assert not isinstance(caught.value, TransientError)


async def test_a_missing_server_is_named_without_its_password(tmp_path, monkeypatch):
    monkeypatch.setattr(our_redis, "_START_SECONDS", 0)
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
            writing = asyncio.create_task(jobs.script("announce", "worker", "model", 60_000))
            while "maxmemory" not in caplog.text and not writing.done():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            await redis.config_set("maxmemory", 0)
            await writing
            assert await jobs.workers() == {"worker": "model"}


async def test_a_full_server_is_a_passing_fault_that_is_named(own_redis):
    async with connect(own_redis.jobs.url, "dogbot") as redis:
        await redis.config_set("maxmemory", 1)
    with pytest.raises(TransientError, match="maxmemory"):
        await connect(own_redis.jobs.url, "dogbot").__aenter__()


@pytest.mark.parametrize("database", [None, "?db=1"])
async def test_photos_are_kept_off_a_server_that_persists(settings, database):
    jobs_url = database and settings.redis_url + database
    on_disk = settings.model_copy(update={"jobs_redis_url": jobs_url})
    with pytest.raises(SetupError, match=r"saves to disk.*DOGBOT_ALLOW_PHOTOS_ON_DISK"):
        await connect_for_jobs(on_disk).__aenter__()
    async with connect_for_jobs(on_disk.model_copy(update={"allow_photos_on_disk": True})) as redis:
        assert await redis.ping()


@pytest.mark.parametrize(
    ("command", "risk"),
    [("CONFIG|SET|save|60 1", "saves to disk"), ("ACL|SETUSER|default|-config", "does not show")],
)
async def test_snapshots_and_a_hidden_configuration_are_refused_too(own_settings, command, risk):
    async with connect_for_jobs(own_settings) as redis:
        await redis.execute_command(*command.split("|"))
    with pytest.raises(SetupError, match=risk):
        await connect_for_jobs(own_settings).__aenter__()
