"""What outlives a user's history: their settings, their collection and their quiz scores."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.storage.history import write
from bot.storage.records import SavedResult, Score, UserSettings
from core.redis import Script

IDLE_DAYS = 730
SCORE_DAYS = 30


@dataclass(frozen=True)
class Users:
    script: Script
    update_key: str = ""

    async def settings(self, user: int) -> UserSettings:
        names = list(UserSettings.model_fields)
        stored = zip(names, await self.script("read_user", user, *names), strict=True)
        return UserSettings(**{name: value.decode() for name, value in stored if value})

    async def choose(self, user: int, setting: str, value: str) -> None:
        await write(self.script, self.update_key, "set_user_field", user, IDLE_DAYS, setting, value)

    async def collection(self, user: int) -> list[str]:
        """The ids of the breeds that they have spotted, newest first."""
        spotted = await self.script("collection", user)
        return [breed.decode() for breed, _ in sorted(spotted, key=lambda pair: -float(pair[1]))]

    async def collect(
        self, result: SavedResult, spotted: Iterable[str], withdrawn: Iterable[str] = ()
    ) -> None:
        """Adds breeds to the poster's collection, and takes out those that only `result` added."""
        changes = [*(f"-{breed}" for breed in withdrawn), *(f"+{breed}" for breed in spotted)]
        if changes:
            user = result.picture.poster
            await write(
                self.script, self.update_key, "collect", user, IDLE_DAYS, result.id, *changes
            )

    async def add_score(self, chat_id: int, user: int, *, right: bool) -> None:
        arguments = self.update_key, chat_id, user, int(right), SCORE_DAYS
        await write(self.script, self.update_key, "add_score", *arguments)

    async def scores(self, chat_id: int) -> list[Score]:
        """Best first."""
        stored = await self.script.redis.hgetall(f"{self.script.prefix}scores:{chat_id}")
        scores = (Score(int(user), *map(int, value.split())) for user, value in stored.items())
        return sorted(scores, key=lambda score: (-score.right, score.answered, score.user))
