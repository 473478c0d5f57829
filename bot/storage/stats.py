"""Each day's counts, for `dogbot stats`. They name nobody, and a namespace's bots share them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

from redis.asyncio import Redis

from bot.storage.history import write
from bot.storage.users import IDLE_DAYS
from core.redis import Script
from core.verdict import Kind, Verdict

KEPT_DAYS = 400
BREED = "breed:"
_EPOCH = date(1970, 1, 1)


class Event(StrEnum):
    NEW_USER = "new"
    RETURNING_USER = "returning"
    PHOTO = "photos"
    DOG = "dogs"
    SURE = "sure"
    CONFIRMED = "confirmed"
    CORRECTED = "corrected"
    MESSAGE = "messages"
    NOT_UNDERSTOOD = "not_understood"


@dataclass(frozen=True)
class Stats:
    script: Script
    namespace: str
    update_key: str = ""

    async def count(self, user: int | None, *events: str) -> None:
        """Counts the events and today's first sight of the user. A replay counts nothing again."""
        arguments = f"{self.namespace}:stats:", KEPT_DAYS, user or "", IDLE_DAYS, *events
        await write(self.script, self.update_key, "count", self.update_key, *arguments)

    async def count_answer(
        self, user: int | None, photos: int, verdicts: Iterable[Verdict]
    ) -> None:
        dogs = [one for verdict in verdicts for one in verdict.subjects if one.kind is Kind.DOG]
        sure = [BREED + dog.breeds[0].id for dog in dogs if dog.sure]
        events = [Event.PHOTO] * photos + [Event.DOG] * len(dogs) + [Event.SURE] * len(sure)
        await self.count(user, *events, *sure)


async def daily_counts(redis: Redis, namespace: str, days: int) -> dict[date, Counter[str]]:
    """The last `days` in UTC, oldest first."""
    seconds, _ = await redis.time()
    today = seconds // int(timedelta(days=1).total_seconds())
    numbers = range(today - days + 1, today + 1)
    pipeline = redis.pipeline(transaction=False)
    for number in numbers:
        pipeline.hgetall(f"{namespace}:stats:{number}")
    return {
        _EPOCH + timedelta(number): Counter({name.decode(): int(n) for name, n in counts.items()})
        for number, counts in zip(numbers, await pipeline.execute(), strict=True)
    }
