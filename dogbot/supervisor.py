"""Keeps Redis, the worker and the bot running, and stops them in order."""

import asyncio
import logging
import os
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress

from core.errors import SetupError, TransientError
from core.settings import PREFIX, Settings
from core.tasks import race
from dogbot.child import Child
from dogbot.private_redis import RedisServer

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 25
_SECONDS_BETWEEN_STARTS = 2


class Part:
    """`dogbot bot` or `dogbot worker`, given these settings and no others."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith(PREFIX)}
        self._env = inherited | settings.as_environment()
        self._child: Child | None = None

    async def live(self) -> tuple[int, str]:
        """Runs it until it ends. Returns its exit status and its set-up error, if it had one."""
        with tempfile.TemporaryFile() as report:
            fd = report.fileno()
            # -P, or a folder named `core` or `bot` in the current one would be imported as ours.
            command = [sys.executable, "-P", "-m", "dogbot", f"--report-fd={fd}", self.name]
            self._child = Child(command, env=self._env, pass_fds=[fd])
            status = await _end_of(self._child)
            report.seek(0)
            return status, report.read().decode()

    async def drain(self) -> None:
        if self._child is not None:
            self._child.process.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(_end_of(self._child), _DRAIN_SECONDS)

    def kill(self) -> None:
        if self._child is not None:
            self._child.kill()


class Supervisor:
    def __init__(self, parts: Sequence[Part], servers: Sequence[RedisServer]) -> None:
        self._parts = parts
        self._servers = servers
        self._first_servers = [server.child for server in servers]

    async def run(self) -> None:
        """Returns after a signal to stop. Raises a part's SetupError, which no restart can cure."""
        loop, stop, hurry = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                loop.add_signal_handler(number, stop.set)
        try:
            await race(
                stop.wait(),
                *(_keep_server(server) for server in self._servers),
                *(self._keep_part(part) for part in self._parts),
            )
            # Not a second SIGTERM, which make and `timeout` send unasked.
            loop.add_signal_handler(signal.SIGINT, hurry.set)
            log.info("Finishing the work in hand. Ctrl-C now stops at once")
            await race(hurry.wait(), self._drain())
        finally:
            for part in self._parts:
                part.kill()

    async def _drain(self) -> None:
        for part in self._parts:
            await part.drain()

    async def _keep_part(self, part: Part) -> None:
        first_start = True
        while True:
            started = time.monotonic()
            status, error = await part.live()
            if status == os.EX_CONFIG:
                raise SetupError(error)
            # What never answered has a wrong address. Later, it is an outage to sit out.
            undisturbed = first_start and all(server.alive for server in self._first_servers)
            if status == os.EX_TEMPFAIL and undisturbed:
                raise TransientError(error)
            _report_end(part.name, status, error)
            first_start = False
            await asyncio.sleep(started + _SECONDS_BETWEEN_STARTS - time.monotonic())


async def _keep_server(server: RedisServer) -> None:
    while True:
        _report_end(f"{server.role} Redis", await _end_of(server.child))
        await asyncio.to_thread(server.start)


async def _end_of(child: Child) -> int:
    while child.alive:  # noqa: ASYNC110 - no portable event tells of a Popen's end
        await asyncio.sleep(0.1)
    child.kill()
    return child.process.returncode


def _report_end(name: str, status: int, error: str = "") -> None:
    cause = f"signal {-status}" if status < 0 else f"exit status {status}"
    log.warning("Restarting the %s, which stopped: %s", name, error or cause)
