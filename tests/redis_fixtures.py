"""Real Redis servers, started as `dogbot run` starts them, and settings that point at them."""

import os
import uuid

import pytest

from core.settings import PREFIX, Settings, load_settings
from dogbot.processes.private_redis import private_redis


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_developer():
    """A real token or Redis URL in the shell must not reach a test."""
    kept = {f"{PREFIX}CACHE_DIR", f"{PREFIX}BACKBONES_DIR"}
    with pytest.MonkeyPatch.context() as patch:
        for name in [n for n in os.environ if n.upper().startswith(PREFIX) and n not in kept]:
            patch.delenv(name)
        for name in "INVOCATION_ID", "JOURNAL_STREAM":  # a CI runner may be a systemd service
            patch.delenv(name, raising=False)
        patch.setenv(f"{PREFIX}BREED_PHOTOS", "off")  # no test or child process may reach Commons
        patch.setitem(Settings.model_config, "env_file", None)
        yield


@pytest.fixture(scope="session")
def redis_servers(tmp_path_factory):
    """Shared by all tests, each of which keeps to its own namespace."""
    with private_redis(tmp_path_factory.mktemp("redis"), load_settings(None).cache_dir) as servers:
        yield servers


@pytest.fixture
def own_redis(tmp_path):
    """Servers for one test alone, which it may kill and start again."""
    with private_redis(tmp_path / "redis", load_settings(None).cache_dir) as servers:
        yield servers


def _settings_on(servers, tmp_path):
    return servers.applied_to(
        Settings(
            namespace=f"test-{uuid.uuid4().hex}",
            data_dir=tmp_path / "data",
            sandbox_port=0,
            bot_monitor_port=0,
            worker_monitor_port=0,
        )
    )


@pytest.fixture
def settings(redis_servers, tmp_path):
    """No token, free ports, and a namespace of its own on the shared servers."""
    return _settings_on(redis_servers, tmp_path)


@pytest.fixture
def own_settings(own_redis, tmp_path):
    return _settings_on(own_redis, tmp_path)
