"""The worker: takes the photos that are waiting as one batch, and answers them."""

import asyncio
import faulthandler
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import aclosing

from PIL import Image

from core.errors import BadImageError
from core.images import make_preview, to_jpeg
from core.jobs import ClaimedJob, JobConsumer, JobQueue, JobResult
from core.monitoring import BATCH_SIZE, OUTCOMES, STAGE_SECONDS, monitoring
from core.redis import connect_for_jobs
from core.settings import Settings
from core.tasks import after, race, stop_signal
from core.verdict import Verdict
from inference.recognizer import Recognizer

log = logging.getLogger(__name__)


_DRAIN_SECONDS = 8
_STANDARD_ERROR = 2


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
        ahead: list[ClaimedJob] = []
        while ahead or not stop.is_set():
            batch, ahead = ahead, []
            batch = batch or await self._jobs.take(size)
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

    async def _answer(self, batch: list[ClaimedJob]) -> None:
        if batch[0].entry.reclaimed or not await self._attempt(batch):
            for job in batch:
                await self._retry(job)

    async def _retry(self, job: ClaimedJob) -> None:
        """Tries a photo alone, so that a failure is surely its own."""
        while await self._jobs.may_retry(job):
            if await self._attempt([job]):
                return

    async def _attempt(self, batch: list[ClaimedJob]) -> bool:
        try:
            answers = await self._in_thread(lambda: self._compute(batch))
        except Exception:
            log.exception("Recognition failed", extra={"photos": len(batch)})
            # If this fails too, the photos are not to blame: the worker ends, to be restarted.
            blank = to_jpeg(Image.new("RGB", (224, 224)))
            await self._in_thread(lambda: self._recognizer.identify([blank]))
            return False
        await asyncio.gather(*(self._jobs.answer(job, answer) for job, answer in answers))
        return True

    def _compute(self, batch: list[ClaimedJob]) -> list[tuple[ClaimedJob, JobResult | bytes]]:
        previews = [(job, _preview(job.photo)) for job in batch if job.wants_preview]
        others = [job for job in batch if not job.wants_preview]
        results = self._identify([job.photo for job in others]) if others else []
        return [*previews, *zip(others, results, strict=True)]

    def _identify(self, photos: Sequence[bytes]) -> list[JobResult]:
        BATCH_SIZE.observe(len(photos))
        with STAGE_SECONDS.labels("inference").time():
            results = self._recognizer.identify(photos)
        for result in results:
            OUTCOMES.labels(result.kind if isinstance(result, Verdict) else "bad_image").inc()
        return results

    async def _in_thread[T](self, work: Callable[[], T]) -> T:
        """Runs `work`, and ends the process if that takes longer than the timeout."""

        def watched() -> T:
            # A thread that hangs cannot be stopped, and may hold the GIL. This needs no GIL.
            faulthandler.dump_traceback_later(self._timeout, exit=True, file=_STANDARD_ERROR)
            try:
                return work()
            finally:
                faulthandler.cancel_dump_traceback_later()

        return await asyncio.wrap_future(self._thread.submit(watched))


def _preview(photo: bytes) -> JobResult | bytes:
    try:
        return make_preview(photo)
    except BadImageError as error:
        return error.fault


async def serve(settings: Settings, recognizer: Recognizer) -> None:
    """Answers photos until SIGTERM, then finishes those that it has taken."""
    async with (
        connect_for_jobs(settings) as redis,
        aclosing(JobQueue(redis, settings.namespace)) as queue,
    ):

        async def backlogs() -> dict[str, tuple[int, float]]:
            return {"jobs": await queue.backlog()}

        jobs = JobConsumer(queue, recognizer.model_id)
        with stop_signal() as stop, ThreadPoolExecutor(1, "recognizer") as thread:
            async with monitoring(settings, "worker", backlogs, queue.fault):
                await race(
                    _Worker(jobs, recognizer, thread, settings.photo_timeout).work(stop),
                    jobs.announce(),
                    jobs.stream.keep_claims(),
                    after(stop, _DRAIN_SECONDS),
                )
