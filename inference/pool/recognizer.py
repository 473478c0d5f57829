"""A recognizer that hands each batch to a process, and runs the backbones that it asks for.

Decoding, resizing and the cascade's own logic hold the GIL too long for threads to feed a GPU.
"""

import queue
import socket
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from subprocess import TimeoutExpired

import numpy as np

from core.child import Child, cause_of_death
from core.errors import ImageFault, SetupError, TransientError
from core.settings import Settings
from core.verdict import Verdict
from inference.pool.channel import Answers, Array, Channel, Photos, Ready
from inference.runtimes import Runtime
from inference.runtimes.dynamic_batching import DynamicBatcher

_EXIT_SECONDS = 5


class _Process:
    """It starts when it is first needed, and again after a failure."""

    def __init__(self, model_id: str, settings: Settings) -> None:
        self._model_id = model_id
        one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self._environment = settings.without_secrets().child_environment() | one_thread
        self._running: tuple[Child, Channel] | None = None

    @contextmanager
    def channel(self) -> Iterator[Channel]:
        if self._running and not self._running[0].alive:
            self.stop()
        is_new = self._running is None
        child, channel = self._running = self._running or self._start()
        try:
            if is_new and channel.receive()[0] != Ready(model_id=self._model_id):
                raise SetupError("The model's folder has changed since the start. Start again.")
            yield channel
        except ConnectionError as error:
            with suppress(TimeoutExpired):  # or we would be the cause of its death
                child.process.wait(_EXIT_SECONDS)
            self.stop()
            cause = cause_of_death(child.process.returncode, "")
            raise TransientError(f"A process that decodes photos ended: {cause}.") from error
        except BaseException:
            self.stop()  # it may still be waiting for a backbone's outputs
            raise

    def _start(self) -> tuple[Child, Channel]:
        ours, theirs = socket.socketpair()
        with theirs:
            command = sys.executable, "-P", "-m", "inference.pool.process", str(theirs.fileno())
            return Child(command, env=self._environment, pass_fds=[theirs.fileno()]), Channel(ours)

    def wait_until_ready(self) -> None:
        with self.channel():
            pass

    def stop(self) -> None:
        if self._running:
            (child, channel), self._running = self._running, None
            channel.close()
            child.kill()


def _stop(processes: Sequence[_Process]) -> None:
    for process in processes:
        process.stop()


class CascadePool:
    # With 16 processes, this many each keeps within what the job queue holds.
    batch_size = 16

    def __init__(
        self, model_id: str, runtimes: Mapping[str, Runtime], settings: Settings, size: int
    ) -> None:
        self.model_id = model_id
        self.batches_at_once = size
        self._runtimes = {name: DynamicBatcher(runtime) for name, runtime in runtimes.items()}
        self._processes = [_Process(model_id, settings) for _ in range(size)]
        # Last in, first out, so that a few photos start only a few processes.
        self._idle: queue.LifoQueue[_Process] = queue.LifoQueue()
        for process in self._processes:
            self._idle.put(process)
        weakref.finalize(self, _stop, self._processes)

    def start(self) -> None:
        """Starts every process now."""
        with ThreadPoolExecutor(len(self._processes)) as threads:
            list(threads.map(_Process.wait_until_ready, self._processes))

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        process = self._idle.get()
        try:
            with process.channel() as channel:
                return self._converse(channel, photos, top)
        finally:
            self._idle.put(process)

    def _converse(
        self, channel: Channel, photos: Sequence[bytes], top: int
    ) -> list[Verdict | ImageFault]:
        channel.send(Photos(sizes=list(map(len, photos)), top=top), b"".join(photos))
        while True:
            message, payload = channel.receive()
            if isinstance(message, Answers):
                return message.answers
            assert isinstance(message, Array)
            pictures = list(message.read(payload, np.uint8))
            channel.send_array(message.backbone, self._runtimes[message.backbone](pictures))
