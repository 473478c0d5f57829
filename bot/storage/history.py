"""Results, the notes that go with them and their corrections. All of it can be forgotten."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from pydantic import BaseModel, TypeAdapter
from redis.asyncio import Redis

from bot.storage.packing import pack, unpack
from bot.storage.records import (
    Correcting,
    Correction,
    LastPhoto,
    PhotoRef,
    Question,
    RequestKind,
    SavedResult,
    Topic,
)
from core.redis import Argument, Script

MOST_RESULTS = 200
NOTE_HOURS = 24
_NOTE_LIFETIME = timedelta(hours=NOTE_HOURS)
_UNASKED_LIFETIME = timedelta(minutes=10)
_MILLISECOND = timedelta(milliseconds=1)

Album = dict[int, PhotoRef | None]
"""Pictures by their message's id. A None stands for a video with no still."""
_ALBUM = TypeAdapter(Album)


class ForgottenError(Exception):
    """/forget has erased the update in hand, so nothing more may be stored or said about it."""


async def write(script: Script, update_key: str, function: str, *arguments: Argument) -> object:
    """Calls a function that stores something, unless /forget has erased the update in hand."""
    outcome = await script("for_update", update_key, function, *arguments)
    if outcome == b"forgotten":
        raise ForgottenError
    return outcome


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

    async def save(self, result: SavedResult) -> SavedResult:
        """Puts a result first in its asker's history. One that was there keeps its labels."""
        people = result.asker, result.picture.poster
        lifetime = self.lifetime // _MILLISECOND
        arguments = result.id, pack(result), *people, lifetime, MOST_RESULTS
        earlier = await write(self.script, self.update_key, "save", *arguments)
        return unpack(result.id, earlier) if isinstance(earlier, bytes) else result

    async def label(self, result: SavedResult, subject: int, label: str) -> SavedResult:
        """Stores what a subject really is, and drops the cards that were drawn before."""
        labelled = result.model_copy(update={"labels": result.labels | {subject: label}})
        await self._write("replace", result.id, pack(labelled))
        return labelled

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

    async def note_last_photo(
        self, sender: int, chat_id: int, topic: int | None, last: LastPhoto
    ) -> None:
        """Remembers a sender's newest photo, in case a bare /top5 follows it."""
        name, lifetime = _last_name(sender, chat_id, topic), _NOTE_LIFETIME // _MILLISECOND
        arguments = _json(last), last.message_id, last.result or "", lifetime
        await self._write("note_last_photo", sender, name, *arguments)

    async def last_photo(self, sender: int, chat_id: int, topic: int | None) -> LastPhoto | None:
        stored = await self._read(_last_name(sender, chat_id, topic))
        return LastPhoto.model_validate_json(stored) if stored else None

    async def note_album(self, sender: int, chat_id: int, album_id: str, items: Album) -> None:
        """Adds to what is known of an album. A reply to one shows us a single item."""
        whole = await self.album(chat_id, album_id) | items
        value = _ALBUM.dump_json(whole, exclude_defaults=True).decode()
        await self._note(sender, f"album:{chat_id}:{album_id}", value)

    async def album(self, chat_id: int, album_id: str) -> Album:
        return _ALBUM.validate_json(await self._read("album", chat_id, album_id) or "{}")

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

    async def note_topic(self, sender: int, chat_id: int, topic: Topic) -> None:
        """Remembers what a message was about, for a reply to it and as the sender's latest."""
        await self._note(sender, f"topic:{chat_id}:{topic.message_id}", _json(topic))
        if sender == chat_id:
            await self._note(sender, f"topic:{chat_id}:latest", _json(topic))

    async def topic(self, chat_id: int, message_id: int | None) -> Topic | None:
        stored = await self._read("topic", chat_id, message_id or "latest")
        return Topic.model_validate_json(stored) if stored else None

    async def note_question(self, sender: int, key: int | str, question: Question) -> None:
        """Remembers a round of the quiz, by the id of its update or of its poll."""
        await self._note(sender, f"question:{key}", _json(question))

    async def question(self, key: int | str) -> Question | None:
        stored = await self._read("question", key)
        return Question.model_validate_json(stored) if stored else None

    async def keep_card(self, result: SavedResult, subject: int, style: str, file_id: str) -> None:
        """`style` is the card's language and, unless it is the ranking, its kind."""
        await self._write("set_extra", result.id, f"card:{subject}:{style}", file_id)

    async def cards(
        self, results: Sequence[SavedResult], subject: int, style: str
    ) -> list[str | None]:
        """Telegram's file id of each result's card, where one has been drawn."""
        pipeline = self.script.redis.pipeline(transaction=False)
        for result in results:
            pipeline.hget(self._key("extras", result.id), f"card:{subject}:{style}")
        return [card and card.decode() for card in await pipeline.execute()]

    async def start_correcting(self, sender: int, chat_id: int, what: Correcting) -> None:
        lifetime = _NOTE_LIFETIME if what.questions else _UNASKED_LIFETIME
        await self._note(sender, f"correcting:{sender}:{chat_id}", _json(what), lifetime)

    async def correcting(self, sender: int, chat_id: int) -> Correcting | None:
        stored = await self._read("correcting", sender, chat_id)
        return Correcting.model_validate_json(stored) if stored else None

    async def stop_correcting(self, sender: int, chat_id: int) -> None:
        await self._write("drop_note", f"correcting:{sender}:{chat_id}")

    async def correct(
        self, result: SavedResult, subject: int | None, correction: Correction | None
    ) -> None:
        """Counts a correction, in place of anyone's earlier one of that subject in that photo.

        With no `subject` it is of the photo as a whole. No `correction` withdraws the earlier one.
        """
        which = result.picture.file_unique_id, "photo" if subject is None else subject
        value = json.dumps(correction) if correction else ""
        await self._write("correct", result.id, *which, value, _counts_key(self.namespace))

    async def forget(self, sender: int) -> list[PhotoRef]:
        """Erases all about `sender`. Returns the photos that they posted or asked about."""
        erased = await self.script("forget", sender, _counts_key(self.namespace))
        return [unpack(each.decode(), stored).picture for each, stored in erased if stored]

    async def _write(self, function: str, *arguments: Argument) -> None:
        await write(self.script, self.update_key, function, *arguments)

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


def _last_name(sender: int, chat_id: int, topic: int | None) -> str:
    return f"last:{sender}:{chat_id}" + (f":{topic}" if topic else "")


def _text(member: object) -> str:
    assert isinstance(member, bytes)
    return member.decode()


def _json(record: BaseModel) -> str:
    return record.model_dump_json(exclude_defaults=True)
