"""The queue between bots and workers: photos go one way, and results come back."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, TypeAdapter
from redis.asyncio import Redis

from core import streams
from core.errors import ImageFault
from core.monitoring import OUTCOMES
from core.redis import RedisUnavailableError, Script
from core.streams import HEARTBEAT_SECONDS, LEASE_SECONDS, Entry, Stream
from core.tasks import best_effort
from core.verdict import Verdict

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
_PIECE_BYTES = 2**20  # what is sent is copied several times on its way
_LOOK_AGAIN_SECONDS = 1

JobResult = Verdict | ImageFault
_RESULT: TypeAdapter[JobResult] = TypeAdapter(JobResult)

Fetch = Callable[[], AbstractAsyncContextManager[bytes]]
"""Gives a photo's bytes, for as long as they are being queued."""


class JobState(StrEnum):
    """Where a job stands that has no result."""

    ABSENT = "absent"
    QUEUED = "queued"
    NO_WORKER = "no-worker"
    """No worker is alive, or the jobs server is away."""
    FULL = "full"
    """The queue has no place for it now."""
    TOO_LARGE = "too-large"
    """The jobs server's maxmemory leaves no place for it even in an empty queue."""
    GIVEN_UP = "given-up"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Job:
    id: str
    """Comes from the update, so handling that update again finds the same job. Has no spaces."""
    file: str
    """Names the photo's content. Results are kept under it and the model's id."""
    size: int = 0
    """The photo's bytes, where known, so that one with no place is not fetched in vain."""


class GivenUp(BaseModel, frozen=True):
    """The operator's record of a photo that no worker could answer."""

    job: str
    time: datetime
    model: str
    size: int
    sha256: str


def _state_or_answer(reply: bytes) -> JobState | bytes:
    """An answer is JSON or a JPEG, and neither starts with a letter."""
    return JobState(reply.decode()) if reply[:1].isalpha() else reply


class JobQueue:
    """The queue as a bot sees it. While `listen` runs, results arrive without delay."""

    def __init__(self, redis: Redis, namespace: str) -> None:
        self.script = Script(
            redis, f"{namespace}:", streams.LUA, Path(__file__).with_suffix(".lua")
        )
        self._wake_ups: dict[str, asyncio.Future[JobState | bytes]] = {}

    async def recognise(
        self, job: Job, fetch: Fetch, seconds: float, on_queued: Callable[[], None] = lambda: None
    ) -> JobResult | JobState:
        """The photo's result: from the cache, or else by fetching it and queueing it for a worker.

        With no result after `seconds`, or none to be had now, it returns the job's state. A later
        call for the same job goes on from there.
        """
        answer = await self._run(job, fetch, seconds, on_queued)
        return answer if isinstance(answer, JobState) else _RESULT.validate_json(answer)

    async def preview(
        self, job: Job, fetch: Fetch, seconds: float, on_queued: Callable[[], None] = lambda: None
    ) -> bytes | None:
        """The photo as a small JPEG that a worker made, or None if there is none in time."""
        job = Job(f"{job.id}-preview", "", job.size)
        answer = await self._run(job, fetch, seconds, on_queued)
        if isinstance(answer, JobState):
            await self.cancel([job])  # nobody will ask for it again
            return None
        return answer if answer.startswith(b"\xff\xd8") else None

    async def _run(
        self, job: Job, fetch: Fetch, seconds: float, on_queued: Callable[[], None]
    ) -> JobState | bytes:
        """Jobs and wake-ups can vanish with their server, so each round looks the job up anew."""
        deadline = time.monotonic() + seconds
        wake_up: asyncio.Future[JobState | bytes] = asyncio.Future()
        self._wake_ups[job.id] = wake_up
        try:
            while True:
                state = await self.look_up(job)
                if state is JobState.ABSENT and not wake_up.done():
                    async with fetch() as photo:
                        state = await self.submit(job, photo)
                    del photo
                if state is JobState.QUEUED:
                    on_queued()
                    await asyncio.wait([wake_up], timeout=_LOOK_AGAIN_SECONDS)
                if wake_up.done():
                    return wake_up.result()
                if state is not JobState.QUEUED or time.monotonic() > deadline:
                    return state
        except RedisUnavailableError:
            return JobState.NO_WORKER
        finally:
            if self._wake_ups.get(job.id) is wake_up:
                del self._wake_ups[job.id]

    async def look_up(self, job: Job) -> JobState | bytes:
        """The cached answer for the job's file, or else the job's state."""
        workers, reply = await self.script.call_with_timeout("look_up", job.id, job.file, job.size)
        state = _state_or_answer(reply)
        needs_worker = state in (JobState.ABSENT, JobState.QUEUED)
        return JobState.NO_WORKER if needs_worker and not workers else state

    async def submit(self, job: Job, photo: bytes) -> JobState:
        """Queues the job if it has a place. Submitting a job twice queues it once."""
        for offset in range(0, len(photo) or 1, _PIECE_BYTES):
            piece = photo[offset : offset + _PIECE_BYTES]
            arguments = job.id, job.file, len(photo), offset, piece
            state = JobState((await self.script.call_with_timeout("submit", *arguments)).decode())
            if state is not JobState.ABSENT:
                break
        return state

    async def listen(self) -> None:
        async with self.script.redis.pubsub(ignore_subscribe_messages=True) as channel:
            await channel.subscribe(f"{self.script.prefix}results")
            while True:
                if message := await channel.get_message(timeout=5):
                    job_id, _, reply = message["data"].partition(b" ")
                    if wake_up := self._wake_ups.pop(job_id.decode(), None):
                        wake_up.set_result(_state_or_answer(reply))

    async def forget(self, files: Iterable[str]) -> None:
        """Drops these files' cached results."""
        with suppress(RedisUnavailableError):  # a server that is down has lost them all
            await asyncio.gather(*(self.script.call_with_timeout("forget", f) for f in files))

    async def cancel(self, jobs: Iterable[Job]) -> None:
        """Drops these jobs with their photos and results. They cannot be queued again."""
        with suppress(RedisUnavailableError):
            await asyncio.gather(
                *(self.script.call_with_timeout("cancel", job.id, job.file) for job in jobs)
            )

    async def free_places(self) -> int:
        """How many more jobs could be queued now. It is 0 while no worker is alive."""
        return int(await self.script("free_places"))

    async def workers(self) -> dict[str, str]:
        """The model's id of each living worker, by the worker's name."""
        return dict(worker.decode().split(" ", 1) for worker in await self.script("workers"))

    async def announce_warm_up(self) -> None:
        """Tells the bots that a worker is on its way, for as long as it runs."""
        while True:
            await self.script("announce_warm_up", LEASE_SECONDS * 1000)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def is_warming_up(self) -> bool:
        with suppress(RedisUnavailableError):
            return bool(await self.script.call_with_timeout("is_warming_up"))
        return False

    async def given_up(self) -> list[GivenUp]:
        """The latest records, newest first."""
        return [GivenUp.model_validate_json(record) for record in await self.script("given_up")]

    async def backlog(self) -> tuple[int, float]:
        """How many jobs are unanswered, and the oldest one's age in seconds."""
        depth, age_ms = await self.script("backlog")
        return depth, age_ms / 1000

    async def fault(self) -> str | None:
        """Why a photo could get no answer now, in words, or None."""
        if fault := await self.script.write_fault():
            return f"The jobs Redis {fault}"
        return None if await self.workers() else "No worker is alive"

    async def aclose(self) -> None:
        await self.script.aclose()


@dataclass(frozen=True)
class ClaimedJob:
    """A job that this worker holds."""

    entry: Entry
    photo: bytes
    wants_preview: bool
    """The bot wants the photo made small, and not recognised."""


class JobConsumer:
    """The queue as one worker sees it."""

    def __init__(self, queue: JobQueue, model_id: str) -> None:
        self.stream = Stream(queue.script, "jobs")
        self._script = queue.script
        self._name = streams.process_name()
        self._model_id = model_id

    async def announce(self) -> None:
        """Tells the bots that this worker is alive, for as long as it runs."""
        try:
            while True:
                await self._script("announce", self._name, self._model_id, LEASE_SECONDS * 1000)
                await asyncio.sleep(HEARTBEAT_SECONDS)
        finally:
            await best_effort(self._script("announce", self._name, self._model_id, -1))

    async def take(self, count: int) -> list[ClaimedJob]:
        """Claims up to `count` jobs. One whose worker died comes alone, as it may be the cause."""
        entries = await self.stream.take(count, alone=True)
        photos = await self._script.redis.mget(e.data[0] for e in entries) if entries else []
        jobs = []
        for entry, photo in zip(entries, photos, strict=True):
            if isinstance(photo, bytes):
                jobs.append(ClaimedJob(entry, photo, wants_preview=not entry.data[1]))
            else:  # cancelled or evicted just now
                await self.stream.settle(entry, "requeue")
        return jobs

    async def answer(self, job: ClaimedJob, result: JobResult | bytes) -> None:
        """Ends a job with its result, or with its preview."""
        reply = result if isinstance(result, bytes) else _RESULT.dump_json(result)
        await self.stream.settle(job.entry, "answer", self._model_id, reply)

    async def may_retry(self, job: ClaimedJob) -> bool:
        """Counts another attempt at a job, and gives it up if that is one too many."""
        attempts = await self.stream.change(job.entry, "count_attempt")
        if attempts <= 1:  # it is cancelled, or no longer ours
            await self.stream.settle(job.entry, "requeue")
            return False
        if attempts <= MAX_ATTEMPTS:
            return True
        OUTCOMES.labels("given_up").inc()
        record = GivenUp(
            job=job.entry.name,
            time=datetime.now(UTC),
            model=self._model_id,
            size=len(job.photo),
            sha256=hashlib.sha256(job.photo).hexdigest(),
        )
        log.error("Gave up on a photo", extra=record.model_dump(exclude={"time"}))
        await self.stream.settle(job.entry, "give_up", record.model_dump_json())
        return False
