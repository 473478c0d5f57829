"""Updates in durable Redis, in a queue for each chat, until they are handled. See queue.lua."""

import json
import time
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from redis.asyncio import Redis

from core import streams
from core.redis import Script
from core.streams import Entry, Stream

Json = dict[str, Any]

_DEFERRED = ":aside"


class QueueKind(StrEnum):
    """Each kind of queue has a stream, and slots of its own in every bot process."""

    CHATS = "chats"
    QUERIES = "queries"
    """Inline queries, button presses and guest mentions, which expire within seconds."""


class IncomingUpdate(NamedTuple):
    """An update as it is stored."""

    kind: QueueKind
    queue: str
    album: str
    people: str
    """The ids of those whose /forget erases it, with spaces between."""
    overtakes: int
    """1 if it need not wait behind a photo that has no worker."""
    update_id: int
    checksum: int
    text: bytes


def _fields(pairs: list[bytes]) -> dict[str, bytes]:
    return dict(zip(map(bytes.decode, pairs[::2]), pairs[1::2], strict=True))


def _updates(fields: Mapping[str, bytes]) -> list[Json]:
    return [json.loads(value) for name, value in fields.items() if name.startswith("update:")]


class ClaimedUpdate:
    """The first item of a queue, which this process holds: one update, or one album."""

    def __init__(self, stream: Stream, entry: Entry, prefix: str) -> None:
        self._stream = stream
        self._entry = entry
        item, age_ms, waiting, pairs = entry.data
        self._arrived: float = time.monotonic() - age_ms / 1000
        self.fields = _fields(pairs)
        self.queue = entry.name
        self.id: str = item.decode()
        self.key = f"{prefix}item:{self.id}"
        """Its key in Redis, which exists until it is handled or erased."""
        self.waiting: int = waiting
        """The updates in the queue, these included. A long queue is not counted to its end."""
        self.failures = int(self.fields.get("failures", 0))
        self.crashes = int(self.fields.get("crashes", 0))
        self.is_first_attempt = not self.fields.keys() & {"failures", "crashes"}

    @property
    def age(self) -> float:
        """Seconds since it arrived."""
        return time.monotonic() - self._arrived

    @property
    def is_deferred(self) -> bool:
        return self.queue.endswith(_DEFERRED)

    def updates(self) -> list[Json]:
        return _updates(self.fields)

    async def set_fields(self, fields: Mapping[str, bytes]) -> None:
        self.fields.update(fields)
        pairs = (part for pair in fields.items() for part in pair)
        await self._stream.change(self._entry, "set_fields", self.id, *pairs)

    async def is_still_claimed(self) -> bool:
        return await self._stream.holds(self._entry)

    async def claim_delay_notice(self) -> bool:
        """Whether to tell its sender of a delay. A chat hears that once for each backlog."""
        return await self._stream.change(self._entry, "claim_delay_notice", self.id) == 2

    async def finish(self) -> None:
        await self._stream.settle(self._entry, "done")

    async def retry_later(self, seconds: float) -> None:
        await self._put_back("retry_later", seconds)

    async def wait_for_worker(self, seconds: float) -> None:
        """Puts it back until `Inbox.wake`, or for `seconds` at most."""
        await self._put_back("wait_for_worker", seconds)

    async def defer(self) -> None:
        """Lets the rest of its queue go first."""
        await self._stream.settle(self._entry, "move", self.queue + _DEFERRED)

    async def _put_back(self, action: str, seconds: float) -> None:
        await self._stream.settle(self._entry, action, int(seconds * 1000), self.id, self.failures)


class Inbox:
    def __init__(self, redis: Redis, prefix: str) -> None:
        self._script = Script(redis, prefix, streams.LUA, Path(__file__).with_suffix(".lua"))
        self.streams = {kind: Stream(self._script, kind) for kind in QueueKind}

    async def add(self, updates: Iterable[IncomingUpdate]) -> None:
        """Returns once they are stored. An update that came before is passed over."""
        if values := [value for update in updates for value in update]:
            await self._script("add", *values)

    async def claim(self, kind: QueueKind, count: int) -> list[ClaimedUpdate]:
        """The first item of up to `count` queues."""
        stream, prefix = self.streams[kind], self._script.prefix
        return [ClaimedUpdate(stream, entry, prefix) for entry in await stream.take(count)]

    async def wake(self, count: int) -> None:
        """Resumes up to `count` queues of each kind that wait for a worker."""
        for kind in QueueKind:
            await self._script("wake", kind, count)

    async def index(self, item: str, people: str) -> None:
        """Sets `IncomingUpdate.people` for an item that is stored already."""
        await self._script("index", item, people)

    async def erase_before(self, last: ClaimedUpdate, person: int) -> dict[str, list[Json]]:
        """Erases what concerns `person` and came before `last`. Returns each item's updates."""
        erased = await self._script("erase_before", last.id, person)
        return {item.decode(): _updates(_fields(pairs)) for item, pairs in erased}

    async def backlog(self) -> tuple[int, float]:
        """How many items are unfinished, and the oldest one's age in seconds."""
        depth, age_ms = await self._script("backlog")
        return depth, age_ms / 1000

    async def fault(self) -> str | None:
        """Why no update could be stored now, in words, or None."""
        fault = await self._script.write_fault()
        return fault and f"The durable Redis {fault}"

    async def aclose(self) -> None:
        await self._script.aclose()
