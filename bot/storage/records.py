"""The stored records. Old ones must stay readable, so a new field needs a default."""

import hashlib
from enum import StrEnum
from typing import NamedTuple, Self

from pydantic import BaseModel

from bot.labels import with_labels
from core.verdict import Verdict


class Thumbnail(BaseModel, frozen=True):
    file_id: str
    file_unique_id: str


class PhotoRef(BaseModel, frozen=True):
    """Telegram's reference to the file of a message that we look at. Never the file itself."""

    file_id: str
    file_unique_id: str
    file_size: int | None = None
    poster: int
    """The user who posted it, or the chat on whose behalf it was posted. 0 is a hidden user."""
    message_id: int | None = None
    """The message that shows it or stands for it, in the chat where it was asked about."""
    thread_id: int | None = None
    is_photo: bool = False
    """Only a photo's `file_id` can be sent again as a photo; a file's or a still's cannot."""
    concealed: bool = False
    """Spoilered, protected or paid for: we never show it again."""
    forwarded: bool = False
    """Its poster forwarded it from someone else."""
    thumbnail: Thumbnail | None = None
    """A file's, which stands in where the file cannot be read."""

    def may_be_shown_to(self, asker: int) -> bool:
        """Only its poster may have it redrawn or shared: they may since have deleted it."""
        return asker == self.poster and not self.concealed

    def is_own(self, asker: int) -> bool:
        """Whether a face in it can be taken for the asker's."""
        return asker == self.poster and not self.forwarded


class SavedResult(BaseModel, frozen=True):
    id: str
    asker: int
    chat_id: int | None
    """None in guest mode, where a chat's id may denote another chat."""
    picture: PhotoRef
    verdict: Verdict
    """As the model gave it."""
    labels: dict[int, str] = {}
    """What its asker or poster says that each subject is."""
    parts: tuple[str, ...] = ()
    """For a verdict on several photos of one dog, the ids of their own results."""

    @property
    def shown(self) -> Verdict:
        return with_labels(self.verdict, self.labels)

    @classmethod
    def of(
        cls,
        asker: int,
        chat_id: int | None,
        picture: PhotoRef,
        verdict: Verdict,
        parts: tuple[str, ...] = (),
    ) -> Self:
        """The id comes from the content, so that a redone update adds nothing to a history."""
        content = f"{asker} {chat_id} {picture.model_dump_json()} {verdict.model_dump_json()}"
        digest = hashlib.blake2b("".join([content, *parts]).encode(), digest_size=8).hexdigest()
        return cls(
            id=digest, asker=asker, chat_id=chat_id, picture=picture, verdict=verdict, parts=parts
        )


class LastPhoto(BaseModel, frozen=True):
    """A sender's newest photo in a chat: its result's id, the picture, or neither if unseen."""

    result: str | None = None
    picture: PhotoRef | None = None
    message_id: int = 0
    membership: int | None = None
    """The group's `GroupSettings.membership` when it was noted."""


class RequestKind(StrEnum):
    BREED = "breed"
    TOP_FIVE = "top5"


class Correcting(BaseModel, frozen=True):
    """The subject for which someone is about to type the right breed."""

    result: str
    subject: int
    questions: tuple[int, ...] = ()
    """Our messages that ask for it. There are none while the first is on its way."""

    def asked_in(self, message_id: int) -> Self:
        return self.model_copy(update={"questions": (*self.questions[-9:], message_id)})

    def is_answered_by_reply_to(self, message_id: int) -> bool:
        return not self.questions or message_id in self.questions


class Correction(NamedTuple):
    """One answer corrected to another: breed ids, or the words that docs/chat.md lists."""

    model: str
    answered: str
    corrected: str


class GroupSettings(BaseModel, frozen=True):
    automatic: bool = False
    language: str | None = None
    privacy_mode: bool | None = None
    """The mode in which the bot joined, which the group keeps. None if that is not on record."""
    membership: int | None = None
    """The id of the update that last changed the bot's status or rights there."""


class UserSettings(BaseModel, frozen=True):
    language: str | None = None
    units: str | None = None


class Topic(BaseModel, frozen=True):
    """The breeds or crosses that one of our messages told about."""

    ids: tuple[str, ...]
    message_id: int


class Question(BaseModel, frozen=True):
    """A round of the quiz."""

    chat_id: int
    choices: tuple[str, ...]
    right: int


class Score(NamedTuple):
    user: int
    right: int
    answered: int
