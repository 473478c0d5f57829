"""Keeps Redis, the worker and the bot running, and stops them in order."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from core.child import Child, cause_of_death
from core.errors import SetupError, TransientError
from core.settings import Settings
from core.tasks import race
from dogbot.processes.private_redis import RedisServer

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 25
_LONGEST_PAUSE_SECONDS = 30
_STEADY_SECONDS = 30


class Part:
    """`dogbot bot` or `dogbot worker`, given these settings and no others."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self._env = settings.child_environment()
        self._child: Child | None = None

    async def run(self) -> tuple[int, str]:
        """Runs it until it ends. Returns its exit status, and the error that it reported."""
        reading, writing = os.pipe()  # not a file, which a full disk would lose
        with os.fdopen(reading, "rb") as report:
            # -P, or a folder named `core` or `bot` in the current one would be imported as ours.
            command = [sys.executable, "-P", "-m", "dogbot", f"--report-fd={writing}", self.name]
            try:
                self._child = Child(command, env=self._env, pass_fds=[writing])
            finally:
                os.close(writing)
            return await _end_of(self._child), report.read().decode(errors="replace")

    async def drain(self) -> None:
        if self._child is not None:
            self._child.process.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(_end_of(self._child), _DRAIN_SECONDS)

    def kill(self) -> None:
        if self._child is not None:
            self._child.kill()


class _Backoff:
    """The pauses before one part's restarts: none at first, then longer while it keeps dying."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._pause = 0
        self._started = time.monotonic()

    async def wait(self, cause: str) -> None:
        if time.monotonic() - self._started > _STEADY_SECONDS:
            self._pause = 0
        when = f" in {self._pause} s" if self._pause else ""
        log.warning("Restarting the %s%s. It stopped: %s", self._name, when, cause)
        await asyncio.sleep(self._pause)
        self._pause = min(2 * self._pause or 1, _LONGEST_PAUSE_SECONDS)
        self._started = time.monotonic()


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
        first_start, backoff = True, _Backoff(part.name)
        while True:
            status, error = await part.run()
            if status == os.EX_CONFIG:
                raise SetupError(error)
            # What never worked may have a wrong address. Later, it is an outage to sit out.
            undisturbed = first_start and all(server.alive for server in self._first_servers)
            if status == os.EX_TEMPFAIL and undisturbed:
                raise TransientError(error)
            if status == 1 and not error and part.name == "worker":  # its watchdog can say no more
                error = "a batch took longer than DOGBOT_PHOTO_TIMEOUT; its stacks are above"
            first_start = False
            await backoff.wait(cause_of_death(status, error))


async def _keep_server(server: RedisServer) -> None:
    backoff = _Backoff(f"{server.role} Redis")
    while True:
        cause = cause_of_death(await _end_of(server.child), server.last_words())
        while cause:
            await backoff.wait(cause)
            try:
                await asyncio.to_thread(server.start)
                cause = ""
            except TransientError as error:
                cause = str(error)


async def _end_of(child: Child) -> int:
    while child.alive:  # noqa: ASYNC110 - no portable event tells of a Popen's end
        await asyncio.sleep(0.1)
    child.kill()
    return child.process.returncode
