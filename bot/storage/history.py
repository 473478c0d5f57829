"""Results, what the bot said about them and their corrections. All of it can be forgotten."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel
from redis.asyncio import Redis

from bot.storage.records import (
    Correcting,
    Correction,
    LastPhoto,
    PhotoRef,
    RequestKind,
    Said,
    SavedResult,
)
from core.redis import Script

MOST_RESULTS = 200
NOTE_HOURS = 24
CORRECTING_MINUTES = 10
_MINUTE, _HOUR = 60_000, 3_600_000  # the script counts in milliseconds

Record = TypeVar("Record", bound=BaseModel)


class History:
    def __init__(self, redis: Redis, prefix: str, days: int) -> None:
        self._redis = redis
        self._prefix = prefix
        self._lifetime = days * 24 * _HOUR
        self._script = Script(redis, prefix, Path(__file__).with_suffix(".lua"))

    async def save(self, result: SavedResult) -> None:
        """Puts it first in the asker's history, and in nobody else's."""
        parties = result.asker, result.picture.poster
        await self._script("save", result.id, _json(result), *parties, self._lifetime, MOST_RESULTS)

    async def result(self, result_id: str) -> SavedResult | None:
        stored = await self._redis.hget(f"{self._prefix}result:{result_id}", "result")
        return SavedResult.model_validate_json(stored) if stored else None

    async def recent(self, sender: int) -> list[SavedResult]:
        """What `sender` asked about, newest first."""
        return await self._results(await self._redis.zrevrange(self._key("history", sender), 0, -1))

    async def note_photo(self, chat_id: int, picture: PhotoRef) -> None:
        """Remembers a photo that has no result, in case a bare /top5 follows it."""
        last = LastPhoto(picture=picture)
        name = f"last:{picture.poster}:{chat_id}"
        await self._script("note", picture.poster, name, _json(last), NOTE_HOURS * _HOUR)

    async def last_photo(self, sender: int, chat_id: int) -> SavedResult | PhotoRef | None:
        last = await self._read(LastPhoto, "last", sender, chat_id)
        if last is None:
            return None
        return await self.result(last.result) if last.result else last.picture

    async def note_answer(
        self, chat_id: int, message_id: int, said: Said, last_photo: SavedResult | None = None
    ) -> None:
        """Telegram does not say what a replied-to answer was about, so we note it."""
        last = "", "", ""
        if last_photo:
            where = f"{last_photo.asker}:{chat_id}"
            last = f"last:{where}", _json(LastPhoto(result=last_photo.id)), f"correcting:{where}"
        name = f"said:{chat_id}:{message_id}"
        await self._script("answered", name, _json(said), *last, *said.results.values())

    async def said(self, chat_id: int, message_id: int) -> Said | None:
        return await self._read(Said, "said", chat_id, message_id)

    async def note_request(
        self, sender: int, chat_id: int, awaited: int | str, request: RequestKind
    ) -> None:
        """What to do with photos yet to come: in reply to a message, or late for an album."""
        await self._script("note", sender, f"wish:{chat_id}:{awaited}", request, NOTE_HOURS * _HOUR)

    async def request(self, chat_id: int, awaited: int | str) -> RequestKind | None:
        stored = await self._redis.get(self._key("wish", chat_id, awaited))
        return RequestKind(str(stored)) if stored else None

    async def note_placeholder(self, sender: int, query_id: str, inline_message_id: str) -> None:
        """A guest query can be answered only once, so a notice has to edit that answer."""
        await self._script(
            "note", sender, f"guest:{query_id}", inline_message_id, NOTE_HOURS * _HOUR
        )

    async def placeholder(self, query_id: str) -> str | None:
        stored = await self._redis.get(self._key("guest", query_id))
        return str(stored) if stored else None

    async def keep_card(
        self, result: SavedResult, subject: int, language: str, file_id: str
    ) -> None:
        await self._script("keep_card", result.id, f"card:{subject}:{language}", file_id)

    async def cards(
        self, results: Sequence[SavedResult], subject: int, language: str
    ) -> list[str | None]:
        """Telegram's file id of each result's card, where one has been drawn."""
        pipeline = self._redis.pipeline(transaction=False)
        for result in results:
            pipeline.hget(self._key("result", result.id), f"card:{subject}:{language}")
        return await pipeline.execute()

    async def start_correcting(self, sender: int, chat_id: int, what: Correcting) -> None:
        name = f"correcting:{sender}:{chat_id}"
        await self._script("note", sender, name, _json(what), CORRECTING_MINUTES * _MINUTE)

    async def correcting(self, sender: int, chat_id: int) -> Correcting | None:
        return await self._read(Correcting, "correcting", sender, chat_id)

    async def stop_correcting(self, sender: int, chat_id: int) -> None:
        await self._redis.delete(self._key("correcting", sender, chat_id))

    async def correct(self, result: SavedResult, subject: int, correction: Correction) -> None:
        """A subject counts once: a later correction replaces the earlier one."""
        await self._script("correct", result.id, subject, json.dumps(correction))

    async def correction_counts(self) -> Counter[Correction]:
        counts = await self._redis.hgetall(self._key("corrections"))
        return Counter({Correction(*json.loads(key)): int(n) for key, n in counts.items()})

    async def pictures_of(self, sender: int) -> list[PhotoRef]:
        """The pictures with a result that `sender` posted or asked about."""
        keys = await self._redis.zrange(self._key("traces", sender), 0, -1)
        of_results = [k for k in keys if str(k).startswith(self._key("result"))]
        return [result.picture for result in await self._results(of_results)]

    async def forget(self, sender: int) -> None:
        await self._script("forget", sender)

    async def aclose(self) -> None:
        await self._script.aclose()

    async def _results(self, keys: Sequence[object]) -> list[SavedResult]:
        pipeline = self._redis.pipeline(transaction=False)
        for key in keys:
            pipeline.hget(str(key), "result")
        return [SavedResult.model_validate_json(each) for each in await pipeline.execute() if each]

    async def _read(self, record: type[Record], *name: str | int) -> Record | None:
        stored = await self._redis.get(self._key(*name))
        return record.model_validate_json(stored) if stored else None

    def _key(self, *name: str | int) -> str:
        return self._prefix + ":".join(map(str, name))


def _json(record: BaseModel) -> str:
    return record.model_dump_json(exclude_defaults=True)
