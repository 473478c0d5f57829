"""A process that cannot outlive this one."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

# `read` returns when its pipe closes, as it does however this process ends, kill -9 included.
# Unlike Linux's parent-death signal, this works on macOS and reaches grandchildren too.
_GUARD = ("/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0")


class Child:
    """It shares a process group with its guard alone, so Ctrl-C reaches it only through us."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        output: IO[bytes] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, env={}, process_group=0)
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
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
