"""The `dogbot` command as a real process."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks.deployment import until
from core.child import Child


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Command:
    def __init__(self, child, log):
        self.child = child
        self._log = log

    @property
    def output(self):
        return self._log.read_text()

    async def status(self):
        await until(lambda: not self.child.alive)
        return self.child.process.returncode

    async def says(self, text, times=1):
        await until(lambda: self.output.count(text) >= times or not self.child.alive)
        assert self.output.count(text) >= times, self.output

    def descendants(self):
        return psutil.Process(self.child.process.pid).children(recursive=True)

    def part(self, word):
        """The child whose command line has a word that ends so. Grandchildren come and go."""
        children = psutil.Process(self.child.process.pid).children()
        (found,) = [p for p in children if f"{word} " in f"{' '.join(p.cmdline())} "]
        return found


@contextlib.contextmanager
def dogbot(folder, settings, *arguments):
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log:
        child = Child(
            [sys.executable, "-P", "-m", "dogbot", *arguments],
            env=os.environ | settings.as_environment(),
            cwd=folder,
            output=log,
        )
    try:
        yield Command(child, Path(log.name))
    finally:
        child.kill()
