"""A process that cannot outlive this one."""

import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

# `read` returns when its pipe closes, as it does however this process ends, kill -9 included.
# Unlike Linux's parent-death signal, this works on macOS and reaches grandchildren too.
_GUARD = ("/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0")


class Child:
    """A process in a group with its guard alone, so that Ctrl-C reaches it only through us."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        output: IO[bytes] | int | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, env={}, process_group=0)
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=None if output is None else subprocess.STDOUT,
            env=env,
            cwd=cwd,
            pass_fds=pass_fds,
            process_group=self._guard.pid,
        )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> None:
        """Ends it and all that it started, at once."""
        self.process.kill()
        self._guard.communicate()
        self.process.wait()


def cause_of_death(status: int, last_words: str) -> str:
    """Why a process ended with this status, for the operator."""
    if status == -signal.SIGKILL:
        return "it was killed, probably out of memory"
    if status < 0:
        return f"it crashed ({signal.strsignal(-status)})"
    return last_words or f"exit status {status}"
