"""The two Redis servers that dogbot starts for itself where DOGBOT_REDIS_URL is not set."""

import fcntl
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import quote

from redis import Redis, RedisError

from core.errors import SetupError
from core.settings import Settings
from dogbot.child import Child
from dogbot.redis_program import find_or_install_redis

_OPTIONS = {
    # A log of plain commands can be read by other versions, and by both Redis and Valkey.
    "durable": {"appendonly": "yes", "appendfsync": "always", "aof-use-rdb-preamble": "no"},
    # A crash report would quote the command in hand, photo and all.
    "jobs": {"appendonly": "no", "crash-log-enabled": "no"},
}
_LONGEST_TEMP_PATH = 70  # a socket's whole path must fit in 104 bytes on macOS, 108 on Linux
_LOCK_SECONDS = 3  # servers take a moment to follow a `dogbot run` that was killed
_STOP_SECONDS = 10


def answers(url: str) -> bool:
    try:
        with Redis.from_url(url, socket_timeout=5, retry=None) as client:
            client.ping()
    except RedisError:
        return False
    return True


def _url(sockets: Path, role: str) -> str:
    return f"unix://{quote(str(sockets / role))}.sock"


def _with_urls(settings: Settings, durable: str, jobs: str) -> Settings:
    urls = {"redis_url": durable, "jobs_redis_url": settings.jobs_redis_url or jobs}
    return settings.model_copy(update=urls)


class RedisServer:
    def __init__(self, role: str, program: Path, folder: Path, sockets: Path, lock: int) -> None:
        self.role = role
        self.url = _url(sockets, role)
        options = _OPTIONS[role] | {
            "port": "0",
            "unixsocket": f"{sockets / role}.sock",
            "unixsocketperm": "600",
            "dir": str(folder),
            "dbfilename": f"{role}.rdb",
            "save": "",
            "loglevel": "warning",
        }
        self._command = [str(program), *(w for k, v in options.items() for w in (f"--{k}", v))]
        self._log = folder / f"{role}.log"
        self._lock = lock
        self.start()

    def start(self) -> None:
        """Returns once the server has loaded its data and answers."""
        with self._log.open("wb") as log:
            # It shares the lock, so that the folder stays taken for as long as it may write there.
            self.child = Child(self._command, env={}, output=log, pass_fds=[self._lock])
        while not answers(self.url) and self.child.alive:
            time.sleep(0.02)
        # One that a signal killed is restarted like any dead part. One that gave up cannot be.
        if (self.child.process.poll() or 0) > 0:
            self.kill()
            last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise SetupError(f"Redis did not start. See {self._log}, which ends: {last_words}")

    def kill(self) -> None:
        self.child.kill()

    def stop(self) -> None:
        self.child.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.child.process.wait(_STOP_SECONDS)
        self.kill()


@dataclass(frozen=True)
class PrivateRedis:
    durable: RedisServer
    jobs: RedisServer

    def applied_to(self, settings: Settings) -> Settings:
        return _with_urls(settings, self.durable.url, self.jobs.url)


def data_folder(settings: Settings) -> Path:
    """Each bot has its own, because update and file ids mean nothing to another."""
    if settings.token is None:
        return settings.data_dir / "sandbox"
    return settings.data_dir / f"bot-{settings.token.get_secret_value().partition(':')[0]}"


def _lock(folder: Path) -> IO[bytes]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("ab")
    except OSError as error:
        raise SetupError(
            f"Cannot write to {folder}: {error.strerror}. Set DOGBOT_DATA_DIR to a folder of yours."
        ) from error
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return lock
        time.sleep(0.05)
    lock.close()
    raise SetupError(
        f"Another dogbot is running on {folder}. Stop it, or set DOGBOT_DATA_DIR to another folder."
    )


def _remove_sockets(link: Path) -> None:
    with suppress(OSError):
        for role in _OPTIONS:
            (link / f"{role}.sock").unlink(missing_ok=True)
        link.readlink().rmdir()
    link.unlink(missing_ok=True)


@contextmanager
def _sockets_folder(link: Path) -> Iterator[Path]:
    """A private folder with a short path, which other commands find through `link`."""
    _remove_sockets(link)
    parent = None if len(tempfile.gettempdirb()) <= _LONGEST_TEMP_PATH else "/tmp"
    sockets = Path(tempfile.mkdtemp(prefix="dogbot-", dir=parent))
    link.symlink_to(sockets)
    try:
        yield sockets
    finally:
        _remove_sockets(link)


@contextmanager
def private_redis(folder: Path, cache_dir: Path, *, fresh: bool = False) -> Iterator[PrivateRedis]:
    """Runs both servers, with the durable one's data in `folder`, which `fresh` discards first."""
    with ExitStack() as stack:
        lock = stack.enter_context(_lock(folder))
        if fresh:
            shutil.rmtree(folder / "appendonlydir", ignore_errors=True)
        program = find_or_install_redis(cache_dir)
        sockets = stack.enter_context(_sockets_folder(folder / "sockets"))
        servers = {}
        for role in _OPTIONS:
            servers[role] = RedisServer(role, program, folder, sockets, lock.fileno())
            stack.callback(servers[role].stop)
        yield PrivateRedis(**servers)


def existing_redis(settings: Settings) -> Settings | None:
    """`settings` with the operator's own Redis, or that of a running `dogbot run`, if any."""
    if settings.redis_url is not None:
        return settings
    sockets = (data_folder(settings) / "sockets").resolve()
    durable, jobs = _url(sockets, "durable"), _url(sockets, "jobs")
    return _with_urls(settings, durable, jobs) if answers(durable) else None


@contextmanager
def with_redis(settings: Settings) -> Iterator[Settings]:
    """`settings` that reach the bot's data, whether or not the bot is running."""
    if existing := existing_redis(settings):
        yield existing
    else:
        with private_redis(data_folder(settings), settings.cache_dir) as servers:
            yield servers.applied_to(settings)
