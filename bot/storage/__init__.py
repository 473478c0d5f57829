"""What the bot remembers about people and groups. docs/privacy.md lists every key."""

from redis.asyncio import Redis

from bot.storage.groups import Groups
from bot.storage.history import History
from core.settings import Settings

FORMAT = "v1"


class Storage:
    def __init__(self, redis: Redis, settings: Settings) -> None:
        prefix = f"{settings.namespace}:chat:{FORMAT}:"
        self.history = History(redis, prefix, settings.history_days)
        self.groups = Groups(redis, prefix)

    async def aclose(self) -> None:
        await self.history.aclose()
