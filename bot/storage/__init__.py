"""What the bot remembers about people and groups. docs/redis-data.md lists every key."""

from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Self

from redis.asyncio import Redis

from bot.storage.compaction import Compaction
from bot.storage.groups import Groups
from bot.storage.history import History
from bot.storage.stats import Stats
from bot.storage.users import Users
from core.redis import Script


def inbox_prefix(namespace: str, bot_id: str) -> str:
    """The start of the keys of one bot's queues and limits."""
    return f"{namespace}:bot:{bot_id}:"


def storage_prefix(namespace: str, bot_id: str) -> str:
    """The start of the keys of what one bot remembers. Its file ids mean nothing to another."""
    return f"{namespace}:chat:{bot_id}:"


@dataclass(frozen=True)
class Storage:
    history: History
    groups: Groups
    users: Users
    stats: Stats
    compaction: Compaction

    @classmethod
    def open(cls, redis: Redis, namespace: str, bot_id: str, history_days: int) -> Self:
        files = map(Path(__file__).with_name, ("history.lua", "groups.lua", "users.lua"))
        script = Script(redis, storage_prefix(namespace, bot_id), *files)
        return cls(
            History(script, namespace, timedelta(days=history_days)),
            Groups(script),
            Users(script),
            Stats(script, namespace),
            Compaction(redis, inbox_prefix(namespace, bot_id)),
        )

    def for_update(self, update_key: str) -> Self:
        """The same storage, which takes no more history once /forget has erased that update."""
        return replace(
            self,
            history=replace(self.history, update_key=update_key),
            users=replace(self.users, update_key=update_key),
            stats=replace(self.stats, update_key=update_key),
        )

    async def aclose(self) -> None:
        await self.history.script.aclose()
