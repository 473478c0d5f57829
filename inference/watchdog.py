"""Ends the process when a piece of work hangs, since a thread cannot be stopped."""

import faulthandler
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_STANDARD_ERROR = 2


class Watchdog:
    """It uses faulthandler's one timer, which needs no GIL. A thread that hangs may hold that."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadlines: list[float] = []
        self._lock = threading.Lock()

    @contextmanager
    def watching(self) -> Iterator[None]:
        with self._lock:
            deadline = time.monotonic() + self._seconds
            self._deadlines.append(deadline)
            if len(self._deadlines) == 1:
                self._set_timer()
        try:
            yield
        finally:
            with self._lock:
                was_earliest = deadline == self._deadlines[0]
                self._deadlines.remove(deadline)
                if was_earliest:
                    self._set_timer()

    def _set_timer(self) -> None:
        if not self._deadlines:
            faulthandler.cancel_dump_traceback_later()
            return
        left = max(self._deadlines[0] - time.monotonic(), 0.001)
        faulthandler.dump_traceback_later(left, exit=True, file=_STANDARD_ERROR)
