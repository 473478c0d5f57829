"""Work that is redone if its consumer dies, and only then, over a Redis Streams consumer group."""

import asyncio
import secrets
import socket
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.redis import Argument, Script

LUA = Path(__file__).with_suffix(".lua")

HEARTBEAT_SECONDS = 1
LEASE_SECONDS = 8
"""A consumer that is silent for this long counts as dead."""

_STEADY_MS = 3000


def process_name() -> str:
    return f"{socket.gethostname()}-{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Entry:
    id: bytes
    name: str
    reclaimed: bool
    """Its last consumer died."""
    data: list[Any]
    """What the script's `open` gave."""


class Stream:
    """One consumer of a stream. `keep_claims` must run for as long as it takes or holds entries."""

    def __init__(self, script: Script, name: str) -> None:
        self._script = script
        self._key = script.prefix + name
        self._consumer = process_name()
        self._held: set[bytes] = set()
        self._renewed_at = time.monotonic()
        self._renewal = asyncio.Condition()
        self._reclaim_until = 0

    async def take(self, count: int, *, alone: bool = False) -> list[Entry]:
        """Claims up to `count` entries, all new or all reclaimed. `alone` reclaims them one by one.

        An empty answer comes only when there may be more, or after a second.
        """
        found, newest, quiet_ms = await self._script(
            "take",
            self._key,
            self._consumer,
            count,
            LEASE_SECONDS * 1000,
            1 if alone else count,
            self._reclaim_until,
        )
        entries = [Entry(id_, name.decode(), bool(again), data) for id_, name, again, data in found]
        self._held.update(entry.id for entry in entries)
        if quiet_ms > 0:
            await self._script.redis.xread({self._key: newest}, count=1, block=min(quiet_ms, 1000))
        return entries

    async def change(self, entry: Entry, action: str, *arguments: Argument) -> int:
        """Calls `held[action]` in the script. Returns 0, and does not, if the claim is lost."""
        result: int = await self._script(
            "as_holder", self._key, self._consumer, entry.id, entry.name, action, *arguments
        )
        return result

    async def settle(self, entry: Entry, action: str, *arguments: Argument) -> None:
        """As `change`, for an action that finishes or parks the entry."""
        try:
            await self.change(entry, action, *arguments)
        finally:
            self._held.discard(entry.id)

    async def holds(self, entry: Entry) -> bool:
        """Whether nobody else can have the entry. After an outage, it waits to find out."""

        def recently_renewed() -> bool:
            return time.monotonic() - self._renewed_at < LEASE_SECONDS / 2

        if not recently_renewed():
            async with self._renewal:
                await self._renewal.wait_for(recently_renewed)
        return entry.id in self._held

    async def keep_claims(self) -> None:
        previous = steady_since = 0
        while True:
            started = time.monotonic()
            now, lost = await self._script("renew", self._key, self._consumer, *self._held)
            self._held.difference_update(lost)
            self._renewed_at = started
            # After an outage of Redis every claim looks dead. Living consumers get time to renew.
            if now - previous > _STEADY_MS:
                steady_since = now
            if now - steady_since >= _STEADY_MS:
                self._reclaim_until = now + _STEADY_MS
            previous = now
            async with self._renewal:
                self._renewal.notify_all()
            await asyncio.sleep(HEARTBEAT_SECONDS)
