"""Groups' settings, kept for as long as the bot is a member."""

from redis.asyncio import Redis

from bot.storage.records import GroupSettings


class Groups:
    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._prefix = f"{prefix}group:"

    async def settings(self, chat_id: int) -> GroupSettings:
        # A field for each setting, so that two admins' changes cannot overwrite each other.
        automatic, language = await self._redis.hmget(self._key(chat_id), ["automatic", "language"])
        return GroupSettings.model_validate(
            {"automatic": automatic or False, "language": language or None}
        )

    async def set_automatic(self, chat_id: int, *, on: bool) -> None:
        await self._redis.hset(self._key(chat_id), "automatic", int(on))

    async def set_language(self, chat_id: int, code: str | None) -> None:
        await self._redis.hset(self._key(chat_id), "language", code or "")

    async def was_greeted(self, chat_id: int) -> bool:
        return bool(await self._redis.hexists(self._key(chat_id), "greeted"))

    async def mark_greeted(self, chat_id: int) -> None:
        await self._redis.hset(self._key(chat_id), "greeted", 1)

    async def move(self, old_id: int, new_id: int) -> None:
        """Safe to repeat: both the old and the new chat announce an upgrade to a supergroup."""
        old, new = self._key(old_id), self._key(new_id)
        pipeline = self._redis.pipeline()
        pipeline.copy(old, new, replace=True)
        pipeline.delete(old)
        pipeline.hset(new, "greeted", 1)
        await pipeline.execute()

    async def erase(self, chat_id: int) -> None:
        await self._redis.delete(self._key(chat_id))

    def _key(self, chat_id: int) -> str:
        return f"{self._prefix}{chat_id}"
