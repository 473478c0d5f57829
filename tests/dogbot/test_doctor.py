import socket

import pytest
from pydantic import SecretStr
from redis.asyncio import Redis

from core.errors import SetupError
from core.settings import Settings
from dogbot import doctor
from dogbot.processes.private_redis import data_folder, private_redis
from tests.dogbot.commands import dogbot
from tests.harness import pointed_at, running_worker


async def findings(check, settings):
    return [f"{mark} {text}" async for mark, text in check(settings)]


async def complaints(check, settings):
    return [line for line in await findings(check, settings) if not line.startswith("ok")]


@pytest.mark.parametrize(
    ("switch", "value", "advice"),
    [
        ("privacy_mode", True, "/setprivacy"),
        ("inline_mode", False, "/setinline"),
        ("guest_mode", False, "Guest mode is off"),
    ],
)
async def test_each_botfather_setting_gets_its_advice(sandbox, bot_settings, switch, value, advice):
    sandbox.switches.privacy_mode = False
    assert await complaints(doctor.telegram, bot_settings) == []
    setattr(sandbox.switches, switch, value)
    (complaint,) = await complaints(doctor.telegram, bot_settings)
    assert advice in complaint


async def test_a_webhook_that_does_not_deliver_is_a_failure(sandbox, settings):
    sandbox.switches.privacy_mode = False
    with socket.create_server(("127.0.0.1", 0)) as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/hook"
    hooked = pointed_at(sandbox, settings, webhook_url=url)
    assert "not registered" in (await complaints(doctor.telegram, hooked))[0]

    async with doctor.Transport(sandbox.url) as transport:
        await doctor.make_bot(hooked, transport).set_webhook(url)
    assert await complaints(doctor.telegram, hooked) == []
    assert url in (await complaints(doctor.telegram, pointed_at(sandbox, settings)))[0]

    sandbox.user().send("hello")
    while not (found := await complaints(doctor.telegram, hooked)):
        pass
    assert found[0].startswith("FAIL 1 updates wait")


async def test_the_private_servers_are_found_and_pass(tmp_path, recognizer):
    settings = Settings(data_dir=tmp_path, worker_monitor_port=0)
    assert "will start" in (await findings(doctor.redis, settings))[0]
    with private_redis(data_folder(settings), settings.cache_dir) as servers:
        (complaint,) = await complaints(doctor.redis, settings)
        assert "No worker" in complaint
        async with running_worker(servers.applied_to(settings), recognizer):
            while await complaints(doctor.redis, settings):
                pass
            assert "ok Workers ready: 1, with scripted." in await findings(doctor.redis, settings)


async def test_servers_in_the_wrong_roles_are_pointed_out(settings):
    swapped = {"redis_url": settings.jobs_redis_url, "jobs_redis_url": settings.redis_url}
    loses, leaks, _ = await complaints(doctor.redis, settings.model_copy(update=swapped))
    assert "`appendonly yes`" in loses
    assert "The server for photos saves to disk" in leaks


async def test_a_server_that_hides_its_configuration_is_not_vouched_for(own_settings):
    async with Redis.from_url(own_settings.redis_url) as client:
        await client.execute_command("ACL", "SETUSER", "default", "-config")
    assert "does not show" in (await complaints(doctor.redis, own_settings))[0]


async def test_a_redis_that_is_down_is_a_failure(own_redis, own_settings):
    own_redis.jobs.kill()
    with pytest.raises(SetupError, match="DOGBOT_JOBS_REDIS_URL"):
        await findings(doctor.redis, own_settings)


async def test_one_failure_hides_no_other(sandbox, tmp_path):
    (tmp_path / "file").touch()
    token = SecretStr(f"{sandbox.token}x")
    settings = Settings(
        token=token, api_url=sandbox.url, data_dir=tmp_path / "file", model=str(tmp_path)
    )
    with dogbot(tmp_path, settings, "doctor") as command:
        assert await command.status() == 1
    failures = [line for line in command.output.splitlines() if "FAIL" in line]
    for line, name in zip(failures, ["TOKEN", "DATA_DIR", "MODEL"], strict=True):
        assert f"DOGBOT_{name}" in line
    assert sandbox.token not in command.output


async def test_a_full_redis_is_a_failure(own_settings):
    async with Redis.from_url(own_settings.redis_url) as client:
        await client.config_set("maxmemory", 1)
    with pytest.raises(SetupError, match="maxmemory"):
        await findings(doctor.redis, own_settings)


async def test_a_dead_server_of_a_running_dogbot_is_a_failure(tmp_path):
    settings = Settings(data_dir=tmp_path)
    with private_redis(data_folder(settings), settings.cache_dir) as servers:
        servers.durable.kill()
        with pytest.raises(SetupError, match="Cannot use Redis"):
            await findings(doctor.redis, settings)


async def test_memory_and_disk_are_reported(settings, monkeypatch):
    assert "GB of memory" in (await findings(doctor.machine, settings))[0]
    monkeypatch.setattr(doctor, "free_bytes", lambda folder: 0)
    assert (await complaints(doctor.machine, settings))[-1].startswith("FAIL The disk")
