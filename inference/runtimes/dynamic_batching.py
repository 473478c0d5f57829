"""Joins the pictures that several threads want run into one batch for the device."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from inference.arrays import Floats, Pixels
from inference.runtimes import Runtime


class DynamicBatcher:
    """A batch is whatever arrived during the last one, so no picture waits for company."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._waiting: deque[tuple[Sequence[Pixels], Future[Floats]]] = deque()
        self._thread = ThreadPoolExecutor(1, "device")

    def __call__(self, pictures: Sequence[Pixels]) -> Floats:
        outputs: Future[Floats] = Future()
        self._waiting.append((pictures, outputs))
        self._thread.submit(self._run_waiting)
        return outputs.result()

    def _run_waiting(self) -> None:
        calls = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if not calls:  # they joined an earlier batch
            return
        try:
            rows = self._runtime([picture for pictures, _ in calls for picture in pictures])
        except Exception as error:
            for _, outputs in calls:
                outputs.set_exception(error)
            return
        for pictures, outputs in calls:
            outputs.set_result(rows[: len(pictures)])
            rows = rows[len(pictures) :]
