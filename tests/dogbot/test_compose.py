"""The compose file's own commands, run without Docker."""

import shutil
from pathlib import Path

import pytest
import yaml
from redis import Redis

from benchmarks.deployment import until
from core.child import Child
from dogbot.processes.private_redis import answers

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_bytes())


@pytest.mark.skipif(not shutil.which("redis-check-aof"), reason="needs Redis's own programs")
@pytest.mark.parametrize(
    "tail", [b"", bytes(4096), b"*3\r\n$3\r\nSET\r\n$4\r\nha" + bytes(4096)], ids=len
)
async def test_a_power_cut_is_repaired(tmp_path, tail):
    command = [word.replace("$$", "$") for word in COMPOSE["services"]["redis"]["command"]]
    command += ["sh", "--port", "0", "--unixsocket", "redis.sock"]
    url = f"unix://{tmp_path}/redis.sock"
    for expected in 1, 2:
        server = Child(command, cwd=tmp_path)
        try:
            await until(lambda server=server: answers(url) or not server.alive)
            with Redis.from_url(url, retry=None) as client:
                assert client.incr("starts") == expected
        finally:
            server.kill()
        (log,) = tmp_path.rglob("*.incr.aof")
        log.write_bytes(log.read_bytes() + tail)
    assert len(list(tmp_path.glob("damaged-*"))) == bool(tail)
