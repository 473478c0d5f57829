import stat
import tempfile
from pathlib import Path

import pytest
from redis import Redis

from core.errors import SetupError, TransientError
from core.settings import Settings
from dogbot.processes import private_redis as module
from dogbot.processes.private_redis import data_folder, private_redis, with_redis
from dogbot.processes.redis_program import find_or_install_redis, find_redis


def command(url, *words):
    with Redis.from_url(url) as client:
        return client.execute_command(*words)


def test_a_kill_loses_no_update_and_leaves_no_photo(own_redis, tmp_path):
    command(own_redis.durable.url, "SET", "key", "an update")
    command(own_redis.jobs.url, "SET", "key", "a photo")
    own_redis.durable.kill()
    own_redis.jobs.stop()  # where Redis would save by default
    on_disk = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"an update" in on_disk
    assert b"a photo" not in on_disk

    own_redis.durable.start()
    own_redis.jobs.start()
    assert command(own_redis.durable.url, "GET", "key") == b"an update"
    assert command(own_redis.jobs.url, "DBSIZE") == 0


def test_only_its_user_can_reach_it(own_redis, tmp_path):
    for folder in tmp_path / "redis", tmp_path / "redis/sockets":
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    for server in own_redis.durable, own_redis.jobs:
        assert command(server.url, "INFO", "server")["tcp_port"] == 0


def test_long_and_odd_paths_work_and_nothing_is_left_behind(tmp_path, monkeypatch):
    deep = tmp_path / ('a dog\'s "données" ' * 8)
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    with private_redis(deep, Settings().cache_dir) as servers:
        assert command(servers.durable.url, "PING")
        sockets = (deep / "sockets").resolve()
    assert not sockets.exists()
    assert not servers.durable.child.alive


def test_a_folder_in_use_is_refused_and_its_servers_carry_on(own_redis, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_LOCK_SECONDS", 0.1)
    with (
        pytest.raises(SetupError, match="Another dogbot is running"),
        private_redis(tmp_path / "redis", Settings().cache_dir),
    ):
        pass
    assert command(own_redis.durable.url, "PING")
    assert (tmp_path / "redis/appendonlydir").is_dir()


def test_damaged_data_is_reported_and_kept(own_redis, tmp_path):
    own_redis.durable.stop()
    (log,) = (tmp_path / "redis").rglob("*.incr.aof")
    log.write_bytes(b"garbage\r\n")
    with pytest.raises(SetupError, match="Bad file format"):
        own_redis.durable.start()
    assert log.read_bytes() == b"garbage\r\n"


def test_other_commands_reach_the_data_whether_or_not_the_bot_runs(tmp_path):
    settings = Settings(data_dir=tmp_path)
    with private_redis(data_folder(settings), settings.cache_dir) as servers:
        command(servers.durable.url, "SET", "key", "kept")
        with with_redis(settings) as running:
            assert command(running.redis_url, "GET", "key") == b"kept"
    with with_redis(settings) as stopped:
        assert command(stopped.redis_url, "GET", "key") == b"kept"


def test_each_bot_has_its_own_folder_which_a_new_token_keeps():
    tokens = [None, "1:old", "1:new", "2:old"]
    sandbox, old, new, other = (data_folder(Settings(token=token)) for token in tokens)
    assert old == new
    assert len({sandbox, old, other}) == 3


def test_a_redis_that_is_too_old_is_passed_over(tmp_path, monkeypatch):
    for name, version in ("redis-server", "6.0.16"), ("valkey-server", "10.0.1"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho Server v={version} bits=64\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_redis(tmp_path) == tmp_path / "valkey-server"


def test_an_install_that_fails_says_what_to_do(tmp_path, monkeypatch):
    async def no_network(*_):
        raise OSError

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("dogbot.processes.redis_program._install", no_network)
    with pytest.raises(TransientError, match="install Redis 7 or newer yourself"):
        find_or_install_redis(tmp_path)
    not_a_folder = Path(tmp_path, "file")
    not_a_folder.touch()
    with pytest.raises(SetupError, match=r"Cannot write to .*DOGBOT_CACHE_DIR"):
        find_or_install_redis(not_a_folder)


@pytest.mark.parametrize("tail", [b"", b"*3\r\n$3\r\nSET\r\n$4\r\nha", b"*1\r\n$5\r\nMULTI\r\n*"])
def test_zeros_after_a_power_cut_are_cut_off_and_a_copy_is_kept(own_redis, tmp_path, tail, caplog):
    command(own_redis.durable.url, "SET", "key", "kept")
    own_redis.durable.kill()
    (log,) = (tmp_path / "redis").rglob("*.incr.aof")
    damaged = log.read_bytes() + tail + bytes(3_000_000)
    log.write_bytes(damaged)
    own_redis.durable.start()
    assert command(own_redis.durable.url, "GET", "key") == b"kept"
    (copy,) = (tmp_path / "redis").glob("*.damaged-*")
    assert copy.read_bytes() == damaged
    assert str(copy) in caplog.text
