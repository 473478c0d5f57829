"""The worker: shares the photos that are waiting among its free threads, and answers them."""

import asyncio
import logging
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import aclosing
from itertools import batched

from PIL import Image

from core.errors import BadImageError
from core.images import make_preview, to_jpeg
from core.jobs import ClaimedJob, JobConsumer, JobQueue, JobResult
from core.monitoring import BATCH_SIZE, OUTCOMES, STAGE_SECONDS, monitoring
from core.redis import connect_for_jobs
from core.settings import Settings
from core.tasks import after, cancel, race, stop_signal
from core.verdict import Verdict
from inference.recognizer import Recognizer
from inference.watchdog import Watchdog

log = logging.getLogger(__name__)


_DRAIN_SECONDS = 8


class _Worker:
    def __init__(
        self, jobs: JobConsumer, recognizer: Recognizer, threads: Executor, timeout: float
    ) -> None:
        self._jobs = jobs
        self._recognizer = recognizer
        self._threads = threads
        self._watchdog = Watchdog(timeout)
        self._running: set[asyncio.Task[None]] = set()

    async def work(self, stop: asyncio.Event) -> None:
        size, most = self._recognizer.batch_size, self._recognizer.batches_at_once
        try:
            while not stop.is_set():
                free = most - len(self._running)
                jobs = await self._jobs.take(size * free)
                if jobs and jobs[0].entry.reclaimed:
                    await self._until_running(0)  # it may crash the worker again
                    for job in jobs:
                        await self._retry(job)
                elif jobs:
                    for batch in batched(jobs, math.ceil(len(jobs) / free), strict=False):
                        self._running.add(asyncio.create_task(self._answer(batch)))
                await self._until_running(most - 1)
            await self._until_running(0)
        finally:
            await cancel(self._running)

    async def _until_running(self, count: int) -> None:
        """Waits until at most `count` batches are under way, and raises what any has raised."""
        while True:
            for task in [task for task in self._running if task.done()]:
                self._running.remove(task)
                task.result()
            if len(self._running) <= count:
                return
            await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)

    async def _answer(self, batch: Sequence[ClaimedJob]) -> None:
        if not await self._attempt(batch):
            for job in batch:
                await self._retry(job)

    async def _retry(self, job: ClaimedJob) -> None:
        """Tries a photo alone, so that a failure is surely its own."""
        while await self._jobs.may_retry(job):
            if await self._attempt([job]):
                return

    async def _attempt(self, batch: Sequence[ClaimedJob]) -> bool:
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

    def _compute(self, batch: Sequence[ClaimedJob]) -> list[tuple[ClaimedJob, JobResult | bytes]]:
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
            with self._watchdog.watching():
                return work()

        return await asyncio.wrap_future(self._threads.submit(watched))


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
        threads = ThreadPoolExecutor(recognizer.batches_at_once, "recognizer")
        with stop_signal() as stop, threads:
            async with monitoring(settings, "worker", backlogs, queue.fault):
                await race(
                    _Worker(jobs, recognizer, threads, settings.photo_timeout).work(stop),
                    jobs.announce(),
                    jobs.stream.keep_claims(),
                    after(stop, _DRAIN_SECONDS),
                )
