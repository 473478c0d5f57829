"""The stored records. Old ones must stay readable, so a new field needs a default."""

import hashlib
from enum import StrEnum
from typing import NamedTuple, Self

from pydantic import BaseModel

from core.verdict import Verdict


class PhotoRef(BaseModel, frozen=True):
    """Telegram's reference to the file of a message that we look at. Never the file itself."""

    file_id: str
    file_unique_id: str
    file_size: int | None = None
    poster: int
    """The user who posted it, or the chat on whose behalf it was posted."""
    message_id: int | None = None
    """Its message in the chat where it was asked about. A profile picture has none."""
    thread_id: int | None = None
    is_photo: bool = False
    """Only a photo's `file_id` can be sent again as a photo; a file's or a still's cannot."""
    concealed: bool = False
    """Spoilered or protected: we never show it again."""


class SavedResult(BaseModel, frozen=True):
    id: str
    asker: int
    chat_id: int | None
    """None in guest mode, where a chat's id may denote another chat."""
    picture: PhotoRef
    verdict: Verdict

    @classmethod
    def of(cls, asker: int, chat_id: int | None, picture: PhotoRef, verdict: Verdict) -> Self:
        """The id comes from the content, so that a redone update adds nothing to a history."""
        content = f"{asker} {chat_id} {picture.model_dump_json()} {verdict.model_dump_json()}"
        digest = hashlib.blake2b(content.encode(), digest_size=8).hexdigest()
        return cls(id=digest, asker=asker, chat_id=chat_id, picture=picture, verdict=verdict)


class LastPhoto(BaseModel, frozen=True):
    """A sender's newest photo in a chat: its result's id or, if it has none, the picture."""

    result: str | None = None
    picture: PhotoRef | None = None


class RequestKind(StrEnum):
    BREED = "breed"
    TOP_FIVE = "top5"


class Correcting(BaseModel, frozen=True):
    """The subject for which someone is about to type the right breed."""

    result: str
    subject: int


class Correction(NamedTuple):
    """One answer corrected to another: breed ids, or the words that docs/chat.md lists."""

    model: str
    answered: str
    corrected: str


class GroupSettings(BaseModel, frozen=True):
    automatic: bool = False
    language: str | None = None
