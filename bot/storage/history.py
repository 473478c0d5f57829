"""Results, the notes that go with them and their corrections. All of it can be forgotten."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from pydantic import BaseModel
from redis.asyncio import Redis

from bot.storage.packing import pack, unpack
from bot.storage.records import (
    Correcting,
    Correction,
    LastPhoto,
    PhotoRef,
    RequestKind,
    SavedResult,
)
from core.redis import Argument, Script

MOST_RESULTS = 200
NOTE_HOURS = 24
_NOTE_LIFETIME = timedelta(hours=NOTE_HOURS)
_CORRECTING_LIFETIME = timedelta(minutes=10)
_MILLISECOND = timedelta(milliseconds=1)


class ForgottenError(Exception):
    """/forget has erased the update in hand, so nothing more may be stored or said about it."""


def _counts_key(namespace: str) -> str:
    """The counts name nobody and belong to a model, so all bots of a namespace share them."""
    return f"{namespace}:chat:v1:corrections"


async def correction_counts(redis: Redis, namespace: str) -> Counter[Correction]:
    counts = await redis.hgetall(_counts_key(namespace))
    return Counter({Correction(*json.loads(key)): int(n) for key, n in counts.items()})


@dataclass(frozen=True)
class History:
    script: Script
    namespace: str
    lifetime: timedelta
    update_key: str = ""
    """The key of the update in hand, if any. Once that is gone, a write raises ForgottenError."""

    async def save(self, result: SavedResult) -> None:
        """Puts a result first in its asker's history, and in nobody else's."""
        people = result.asker, result.picture.poster
        lifetime = self.lifetime // _MILLISECOND
        await self._write("save", result.id, pack(result), *people, lifetime, MOST_RESULTS)

    async def result(self, result_id: str) -> SavedResult | None:
        stored = await self._read("result", result_id)
        return unpack(result_id, stored) if stored else None

    async def recent(self, sender: int) -> list[SavedResult]:
        """What `sender` asked about, newest first."""
        redis = self.script.redis
        ids = [_text(each) for each in await redis.zrevrange(self._key("history", sender), 0, -1)]
        stored = await redis.mget([self._key("result", each) for each in ids]) if ids else []
        found = zip(ids, stored, strict=True)
        return [unpack(each, value) for each, value in found if isinstance(value, bytes)]

    async def note_photo(self, chat_id: int, picture: PhotoRef) -> None:
        """Remembers a photo that has no result, in case a bare /top5 follows it."""
        name = f"last:{picture.poster}:{chat_id}"
        await self._note(picture.poster, name, _json(LastPhoto(picture=picture)))

    async def note_last_result(self, chat_id: int, result: SavedResult) -> None:
        """Remembers an answered photo as its asker's last in the chat."""
        last = _json(LastPhoto(result=result.id))
        await self._write("note_last_result", result.id, result.asker, chat_id, last)

    async def last_photo(self, sender: int, chat_id: int) -> SavedResult | PhotoRef | None:
        if not (stored := await self._read("last", sender, chat_id)):
            return None
        last = LastPhoto.model_validate_json(stored)
        return await self.result(last.result) if last.result else last.picture

    async def note_request(
        self, sender: int, chat_id: int, awaited: int | str, request: RequestKind
    ) -> None:
        """Remembers what to do with photos to come: a reply to a message, or an album's rest."""
        await self._note(sender, f"wish:{chat_id}:{awaited}", request)

    async def request(self, chat_id: int, awaited: int | str) -> RequestKind | None:
        stored = await self._read("wish", chat_id, awaited)
        return RequestKind(stored.decode()) if stored else None

    async def note_placeholder(self, sender: int, query_id: str, inline_message_id: str) -> None:
        """Remembers a guest query's one answer, which every later word has to edit."""
        await self._note(sender, f"guest:{query_id}", inline_message_id)

    async def placeholder(self, query_id: str) -> str | None:
        stored = await self._read("guest", query_id)
        return stored.decode() if stored else None

    async def keep_card(
        self, result: SavedResult, subject: int, language: str, file_id: str
    ) -> None:
        await self._write("set_extra", result.id, f"card:{subject}:{language}", file_id)

    async def cards(
        self, results: Sequence[SavedResult], subject: int, language: str
    ) -> list[str | None]:
        """Telegram's file id of each result's card, where one has been drawn."""
        pipeline = self.script.redis.pipeline(transaction=False)
        for result in results:
            pipeline.hget(self._key("extras", result.id), f"card:{subject}:{language}")
        return [card and card.decode() for card in await pipeline.execute()]

    async def start_correcting(self, sender: int, chat_id: int, what: Correcting) -> None:
        name = f"correcting:{sender}:{chat_id}"
        await self._note(sender, name, _json(what), _CORRECTING_LIFETIME)

    async def correcting(self, sender: int, chat_id: int) -> Correcting | None:
        stored = await self._read("correcting", sender, chat_id)
        return Correcting.model_validate_json(stored) if stored else None

    async def stop_correcting(self, sender: int, chat_id: int) -> None:
        await self._write("drop_note", f"correcting:{sender}:{chat_id}")

    async def correct(self, result: SavedResult, subject: int, correction: Correction) -> None:
        """Counts a correction, in place of any earlier one of the same subject."""
        counts = _counts_key(self.namespace)
        await self._write("correct", result.id, subject, json.dumps(correction), counts)

    async def forget(self, sender: int) -> list[PhotoRef]:
        """Erases all about `sender`. Returns the photos that they posted or asked about."""
        erased = await self.script("forget", sender, _counts_key(self.namespace))
        return [unpack(each.decode(), stored).picture for each, stored in erased if stored]

    async def _write(self, function: str, *arguments: Argument) -> None:
        if await self.script("for_update", self.update_key, function, *arguments) == b"forgotten":
            raise ForgottenError

    async def _note(
        self, sender: int, name: str, value: str, lifetime: timedelta = _NOTE_LIFETIME
    ) -> None:
        await self._write("note", sender, name, value, lifetime // _MILLISECOND)

    async def _read(self, *name: str | int) -> bytes | None:
        stored = await self.script.redis.get(self._key(*name))
        assert not isinstance(stored, str)
        return stored

    def _key(self, *name: str | int) -> str:
        return self.script.prefix + ":".join(map(str, name))


def _text(member: object) -> str:
    assert isinstance(member, bytes)
    return member.decode()


def _json(record: BaseModel) -> str:
    return record.model_dump_json(exclude_defaults=True)
