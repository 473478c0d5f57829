"""The worker: takes the photos that are waiting as one batch, and answers them."""

import asyncio
import faulthandler
import io
import logging
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import aclosing

from PIL import Image

from core.jobs import JobConsumer, JobQueue, JobResult, photo_of
from core.monitoring import BATCH_SIZE, OUTCOMES, STAGE_SECONDS, monitoring
from core.redis import connect
from core.settings import Settings
from core.streams import Entry
from core.tasks import after, race, stop_signal
from core.verdict import Verdict
from inference.recognizer import Recognizer

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 8
_STANDARD_ERROR = 2


def _blank_photo() -> bytes:
    file = io.BytesIO()
    Image.new("RGB", (224, 224)).save(file, "JPEG")
    return file.getvalue()


class _Worker:
    def __init__(
        self, jobs: JobConsumer, recognizer: Recognizer, thread: Executor, timeout: float
    ) -> None:
        self._jobs = jobs
        self._recognizer = recognizer
        self._thread = thread
        self._timeout = timeout

    async def work(self, stop: asyncio.Event) -> None:
        size = self._recognizer.batch_size
        ahead: list[Entry] = []
        while ahead or not stop.is_set():
            batch = ahead or await self._jobs.take(size)
            ahead = []
            if not batch:
                continue
            answering = asyncio.create_task(self._answer(batch))
            try:
                # After a full batch more is waiting. Fetching it now keeps the device busy.
                if len(batch) == size and not stop.is_set():
                    ahead = await self._jobs.take(size, wait=False)
                await answering
            finally:
                answering.cancel()

    async def _answer(self, batch: list[Entry]) -> None:
        if batch[0].reclaimed:
            await self._retry(batch[0])
        elif not await self._attempt(batch):
            for entry in batch:
                await self._retry(entry)

    async def _retry(self, entry: Entry) -> None:
        """Tries a photo alone, so that a failure is surely its own."""
        while await self._jobs.may_retry(entry):
            if await self._attempt([entry]):
                return
        OUTCOMES.labels("given_up").inc()

    async def _attempt(self, batch: list[Entry]) -> bool:
        BATCH_SIZE.observe(len(batch))
        try:
            results = await self._identify([photo_of(entry) for entry in batch])
        except Exception:
            log.exception("Recognition failed", extra={"photos": len(batch)})
            # If this fails too, the photos are not to blame: the worker ends, to be restarted.
            await self._identify([_blank_photo()])
            return False
        await asyncio.gather(*map(self._jobs.answer, batch, results))
        for result in results:
            OUTCOMES.labels(result.kind if isinstance(result, Verdict) else "bad_image").inc()
        return True

    async def _identify(self, photos: Sequence[bytes]) -> list[JobResult]:
        return await asyncio.wrap_future(self._thread.submit(self._identify_or_exit, photos))

    def _identify_or_exit(self, photos: Sequence[bytes]) -> list[JobResult]:
        # A thread that hangs cannot be stopped, and may hold the GIL. This watchdog needs no GIL.
        faulthandler.dump_traceback_later(self._timeout, exit=True, file=_STANDARD_ERROR)
        try:
            with STAGE_SECONDS.labels("inference").time():
                return self._recognizer.identify(photos)
        finally:
            faulthandler.cancel_dump_traceback_later()


async def serve(settings: Settings, recognizer: Recognizer) -> None:
    """Answers photos until SIGTERM, then finishes those that it has taken."""
    async with (
        connect(settings.jobs_redis_url or settings.redis_url, settings.namespace) as redis,
        aclosing(JobQueue(redis, settings.namespace)) as queue,
    ):

        async def backlogs() -> dict[str, tuple[int, float]]:
            return {"jobs": await queue.backlog()}

        jobs = JobConsumer(queue, recognizer.model_id)
        with stop_signal() as stop, ThreadPoolExecutor(1, "recognizer") as thread:
            async with monitoring(settings, "worker", backlogs):
                await race(
                    _Worker(jobs, recognizer, thread, settings.photo_timeout).work(stop),
                    jobs.announce(),
                    jobs.stream.keep_claims(),
                    after(stop, _DRAIN_SECONDS),
                )
