"""The queue between bots and workers: photos go one way, and results come back."""

import asyncio
import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, TypeAdapter
from redis.asyncio import Redis

from core import streams
from core.errors import ImageFault
from core.redis import Script
from core.streams import HEARTBEAT_SECONDS, LEASE_SECONDS, Entry, Stream
from core.tasks import best_effort
from core.verdict import Verdict

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
_PIECE = 2**20  # what is sent is copied several times on its way

JobResult = Verdict | ImageFault
_RESULT: TypeAdapter[JobResult] = TypeAdapter(JobResult)


class JobState(StrEnum):
    ABSENT = "absent"
    QUEUED = "queued"
    GIVEN_UP = "given-up"


@dataclass(frozen=True)
class Job:
    id: str
    """Comes from the update, so handling that update again finds the same job. Has no spaces."""
    file: str
    """Names the photo's content. Results are kept under it and the model's id."""


class GivenUp(BaseModel, frozen=True):
    """The operator's record of a photo that no worker could answer."""

    job: str
    time: datetime
    model: str
    size: int
    sha256: str


def _parse(state: bytes) -> JobResult | JobState:
    return JobState(state.decode()) if state[:1].isalpha() else _RESULT.validate_json(state)


def photo_of(entry: Entry) -> bytes:
    """Of an entry that `JobTaker.take` gave."""
    photo: bytes = entry.data[0]
    return photo


class JobQueue:
    """The queue as a bot sees it. `listen` must run for `watching` to hear anything."""

    def __init__(self, redis: Redis, namespace: str) -> None:
        self.script = Script(
            redis, f"{namespace}:", streams.LUA, Path(__file__).with_suffix(".lua")
        )
        self._watchers: dict[str, asyncio.Future[JobResult | JobState]] = {}

    async def look_up(self, jobs: Sequence[Job]) -> tuple[bool, list[JobResult | JobState]]:
        """Whether a worker is alive, and each job's result or else its state."""
        pairs = (part for job in jobs for part in (job.id, job.file))
        workers, states = await self.script("look_up", *pairs)
        return workers > 0, [_parse(state) for state in states]

    async def submit(self, job: Job, photo: bytes) -> bool:
        """False if the queue has no room now. Submitting a job twice queues it once."""
        for offset in range(0, len(photo) or 1, _PIECE):
            piece = photo[offset : offset + _PIECE]
            if not await self.script("submit", job.id, job.file, len(photo), offset, piece):
                return False
        return True

    async def has_room(self, size: int) -> bool:
        return bool(await self.script("has_room", size))

    @contextmanager
    def watching(self, job: Job) -> Iterator[asyncio.Future[JobResult | JobState]]:
        """The job's wake-up. It is lost if the connection is, so `look_up` now and then too."""
        wake_up = self._watchers[job.id] = asyncio.get_running_loop().create_future()
        try:
            yield wake_up
        finally:
            if self._watchers.get(job.id) is wake_up:
                del self._watchers[job.id]

    async def listen(self) -> None:
        async with self.script.redis.pubsub(ignore_subscribe_messages=True) as channel:
            await channel.subscribe(f"{self.script.prefix}results")
            while True:
                if message := await channel.get_message(timeout=5):
                    job_id, _, state = message["data"].partition(b" ")
                    if wake_up := self._watchers.pop(job_id.decode(), None):
                        wake_up.set_result(_parse(state))

    async def forget(self, files: Iterable[str]) -> None:
        await asyncio.gather(*(self.script("forget", file) for file in files))

    async def workers(self) -> dict[str, str]:
        """The model's id of each living worker, by the worker's name."""
        return dict(worker.decode().split(" ", 1) for worker in await self.script("workers"))

    async def given_up(self) -> list[GivenUp]:
        """The latest records, newest first."""
        return [GivenUp.model_validate_json(record) for record in await self.script("given_up")]

    async def backlog(self) -> tuple[int, float]:
        """How many jobs are unanswered, and the oldest one's age in seconds."""
        depth, age_ms = await self.script("backlog")
        return depth, age_ms / 1000

    async def aclose(self) -> None:
        await self.script.aclose()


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

    async def take(self, count: int, *, wait: bool = True) -> list[Entry]:
        """New jobs, or else one whose worker died: that may have been its doing."""
        entries = await self.stream.take(count, wait=wait, alone=True)
        if not entries:
            return []
        photos = await self._script.redis.mget(entry.data[0] for entry in entries)
        found = zip(entries, photos, strict=True)
        return [replace(entry, data=[photo]) for entry, photo in found if photo is not None]

    async def answer(self, entry: Entry, result: JobResult) -> None:
        await self.stream.settle(entry, "answer", self._model_id, _RESULT.dump_json(result))

    async def may_retry(self, entry: Entry) -> bool:
        """Counts another attempt at a job, and gives it up if that is one too many."""
        if await self.stream.change(entry, "count_attempt") <= MAX_ATTEMPTS:
            return True
        photo = photo_of(entry)
        record = GivenUp(
            job=entry.name,
            time=datetime.now(UTC),
            model=self._model_id,
            size=len(photo),
            sha256=hashlib.sha256(photo).hexdigest(),
        )
        log.error("Gave up on a photo", extra=record.model_dump(exclude={"time"}))
        await self.stream.settle(entry, "give_up", record.model_dump_json())
        return False
