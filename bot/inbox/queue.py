"""Updates in durable Redis, from their arrival until they are handled. lanes.lua says how."""

import json
import logging
import time
import zlib
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from core import streams
from core.redis import Script
from core.streams import Entry, Stream

log = logging.getLogger(__name__)

Json = dict[str, Any]

_ASIDE = ":aside"


class QueueKind(StrEnum):
    """Each is a stream of lanes, with slots of its own in every bot process."""

    CHATS = "chats"
    QUERIES = "queries"
    """Inline queries, button presses and guest mentions, which expire within seconds."""


def _place(update: Json) -> tuple[QueueKind, str, str]:
    """An update's road, its lane, and its album if it is part of one."""
    if event := update.get("message") or update.get("my_chat_member"):
        return QueueKind.CHATS, str(event["chat"]["id"]), event.get("media_group_id", "")
    if press := update.get("callback_query"):
        return QueueKind.QUERIES, f"press:{press['from']['id']}:{press['chat_instance']}", ""
    if guest := update.get("guest_message"):
        return QueueKind.QUERIES, f"guest:{(guest.get('sender_chat') or guest['from'])['id']}", ""
    return QueueKind.QUERIES, f"inline:{update['inline_query']['from']['id']}", ""


class IncomingUpdate(NamedTuple):
    """An update as it is stored."""

    kind: QueueKind
    lane: str
    album: str
    update_id: int
    checksum: int
    text: bytes

    @classmethod
    def of(cls, update: Json) -> Self:
        text = json.dumps(update, separators=(",", ":"), sort_keys=True).encode()
        return cls(*_place(update), int(update["update_id"]), zlib.crc32(text) >> 1, text)


class ClaimedUpdate:
    """The first item of a lane, which this process holds: one update, or one album."""

    def __init__(self, stream: Stream, entry: Entry) -> None:
        self._stream = stream
        self._entry = entry
        item, age_ms, waiting, pairs = entry.data
        self._fields = dict(zip(map(bytes.decode, pairs[::2]), pairs[1::2], strict=True))
        self._arrived: float = time.monotonic() - age_ms / 1000
        self.lane = entry.name
        self.id: str = item.decode()
        self.waiting: int = waiting
        """The updates in the lane, these included. A long lane is not counted to its end."""
        self.failures = int(self._fields.get("failures", 0))
        self.crashes = int(self._fields.get("crashes", 0))

    @property
    def age(self) -> float:
        return time.monotonic() - self._arrived

    @property
    def is_aside(self) -> bool:
        return self.lane.endswith(_ASIDE)

    def updates(self) -> list[Json]:
        return [json.loads(v) for field, v in self._fields.items() if field.startswith("update:")]

    def recall(self, call: str) -> Any:  # noqa: ANN401
        """What Telegram answered to a call that was made for this item, or None."""
        return json.loads(self._fields.get(f"call:{call}", "null"))

    async def record(self, call: str, result: object) -> None:
        self._fields[f"call:{call}"] = value = json.dumps(result).encode()
        await self._stream.change(self._entry, "note", self.id, f"call:{call}", value)

    async def is_ours(self) -> bool:
        return await self._stream.holds(self._entry)

    async def finish(self) -> None:
        await self._stream.settle(self._entry, "done")

    async def park(self, seconds: float) -> None:
        await self._stream.settle(self._entry, "park", int(seconds * 1000), self.id, self.failures)

    async def stall(self, seconds: float) -> None:
        """Parks it until `Lanes.wake`, or for `seconds` at most."""
        await self._stream.settle(self._entry, "stall", int(seconds * 1000))

    async def step_aside(self) -> None:
        """Lets the rest of the lane go first."""
        await self._stream.settle(self._entry, "move", self.lane + _ASIDE)


class Inbox:
    def __init__(self, redis: Redis, prefix: str) -> None:
        self._script = Script(redis, prefix, streams.LUA, Path(__file__).with_suffix(".lua"))
        self.streams = {kind: Stream(self._script, kind) for kind in QueueKind}

    async def accept(self, arrivals: Iterable[IncomingUpdate]) -> None:
        """Returns once they are stored. An update that came before is passed over."""
        if values := [value for arrival in arrivals for value in arrival]:
            await self._script("accept", *values)

    async def take(self, kind: QueueKind, count: int) -> list[ClaimedUpdate]:
        stream = self.streams[kind]
        return [ClaimedUpdate(stream, entry) for entry in await stream.take(count)]

    async def wake(self) -> None:
        """Resumes lanes that have stalled for want of a worker."""
        for kind in QueueKind:
            await self._script("wake", kind)

    async def backlog(self) -> tuple[int, float]:
        """How many items are unfinished, and the oldest one's age in seconds."""
        depth, age_ms = await self._script("backlog")
        return depth, age_ms / 1000

    async def compact_hourly(self) -> None:
        """What Redis has deleted stays in its append-only file until that is rewritten."""
        redis = self._script.redis
        try:
            if await self._script("hourly") and (await redis.info("persistence"))["aof_enabled"]:
                await redis.bgrewriteaof()
        except ResponseError as error:  # hosted servers forbid it
            log.warning("Redis did not compact its append-only file", extra={"reason": error})

    async def aclose(self) -> None:
        await self._script.aclose()
