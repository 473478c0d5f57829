"""The Redis servers that dogbot starts for itself, where the operator names none that will do."""

import fcntl
import re
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import quote

from redis import Redis, RedisError

from core.child import Child
from core.errors import SetupError
from core.machine import check_writable, write_error
from core.settings import Settings
from dogbot.processes import append_only_file
from dogbot.processes.redis_program import find_or_install_redis

_OPTIONS = {
    # A log of plain commands can be read by other versions, and by both Redis and Valkey.
    "durable": {"appendonly": "yes", "appendfsync": "always", "aof-use-rdb-preamble": "no"},
    # A crash report would quote the command in hand, photo and all.
    "jobs": {"appendonly": "no", "crash-log-enabled": "no"},
}
ROLES = tuple(_OPTIONS)
_URL_SETTINGS = {"durable": "redis_url", "jobs": "jobs_redis_url"}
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


def _with_urls(settings: Settings, urls: Mapping[str, str]) -> Settings:
    return settings.model_copy(update={_URL_SETTINGS[role]: url for role, url in urls.items()})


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
        self._folder = folder
        self._lock = lock
        self.start()

    def start(self) -> None:
        """Returns once the server has loaded its data and answers."""
        if self.role == "durable":
            check_writable(self._folder, "DOGBOT_DATA_DIR")  # Redis would die at its first write
            try:
                append_only_file.repair_after_power_cut(self._folder)
            except OSError as error:
                raise write_error(self._folder, "DOGBOT_DATA_DIR", error) from error
        # It shares the lock, so that the folder stays taken for as long as it may write there.
        self.child = Child(self._command, env={}, output=subprocess.PIPE, pass_fds=[self._lock])
        self._last_lines: deque[bytes] = deque(maxlen=2)
        self._reader = threading.Thread(
            target=self._keep_log, args=[self.child.process.stdout], daemon=True
        )
        self._reader.start()
        while not answers(self.url) and self.child.alive:
            time.sleep(0.02)
        # One that a signal killed is restarted like any dead part. One that gave up cannot be.
        if (self.child.process.poll() or 0) > 0:
            self.kill()
            raise SetupError(f"Redis did not start. {self._log} ends: {self.last_words()}")

    def _keep_log(self, output: IO[bytes]) -> None:
        """Copies the server's log to its file, and keeps the end, which a full disk would lose."""
        self._log.unlink(missing_ok=True)
        with output:
            for line in output:
                self._last_lines.append(line)
                with suppress(OSError), self._log.open("ab") as file:
                    file.write(line)

    def last_words(self) -> str:
        """The end of the log of a server that has stopped, without its timestamps."""
        self._reader.join()
        lines = (line.decode(errors="replace").strip() for line in self._last_lines)
        return " ".join(re.sub(r"^\d+:\w .*? [#*] ", "", line) for line in lines)

    def kill(self) -> None:
        self.child.kill()

    def stop(self) -> None:
        self.child.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.child.process.wait(_STOP_SECONDS)
        self.kill()


@dataclass(frozen=True)
class PrivateRedis:
    servers: Mapping[str, RedisServer]

    @property
    def durable(self) -> RedisServer:
        return self.servers["durable"]

    @property
    def jobs(self) -> RedisServer:
        return self.servers["jobs"]

    def applied_to(self, settings: Settings) -> Settings:
        return _with_urls(settings, {role: server.url for role, server in self.servers.items()})


def data_folder(settings: Settings) -> Path:
    """The folder of one bot's private servers."""
    if settings.token is None:
        return settings.data_dir / "sandbox"
    return settings.data_dir / f"bot-{settings.bot_id}"


def _lock(folder: Path) -> IO[bytes]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("ab")
    except OSError as error:
        raise write_error(folder, "DOGBOT_DATA_DIR", error) from error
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
def private_redis(
    folder: Path, cache_dir: Path, roles: Collection[str] = ROLES
) -> Iterator[PrivateRedis]:
    """Runs a server for each role, with any data in `folder`."""
    with ExitStack() as stack:
        lock = stack.enter_context(_lock(folder))
        program = find_or_install_redis(cache_dir)
        sockets = stack.enter_context(_sockets_folder(folder / "sockets"))
        servers = {}
        for role in roles:
            servers[role] = RedisServer(role, program, folder, sockets, lock.fileno())
            stack.callback(servers[role].stop)
        yield PrivateRedis(servers)


def existing_redis(settings: Settings) -> Settings | None:
    """`settings` with the operator's own Redis, or that of a running `dogbot run`, if any."""
    sockets = (data_folder(settings) / "sockets").resolve()
    # The link is there only while `dogbot run` is, or after it was killed.
    running = sockets.is_dir() and _is_locked(data_folder(settings))
    roles = [role for role in ROLES if running and (sockets / f"{role}.sock").exists()]
    live = _with_urls(settings, {role: _url(sockets, role) for role in roles})
    return live if live.redis_url else None


def _is_locked(folder: Path) -> bool:
    with (folder / "lock").open("rb") as lock, suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return False
    return True


@contextmanager
def with_redis(settings: Settings) -> Iterator[Settings]:
    """`settings` that reach the bot's data, whether or not the bot is running."""
    if existing := existing_redis(settings):
        yield existing
    else:
        with private_redis(data_folder(settings), settings.cache_dir) as servers:
            yield servers.applied_to(settings)
