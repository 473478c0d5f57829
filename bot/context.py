"""What the machinery gives a handler, and what it asks of `bot.handlers`.

A handler may be stopped at any call to Telegram or to `Photos`, by a crash or because it has to
wait, and is then run again from the top. The calls that reached Telegram are not made again: they
return what they returned the first time. A handler's own writes must be safe to repeat.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

from telegram import Message, Update
from telegram.ext import BaseHandler, CallbackContext, ExtBot

from bot.storage import Storage
from core.errors import ImageFault
from core.settings import Settings
from core.verdict import Verdict


@dataclass(frozen=True)
class PhotoFile:
    file_id: str
    unique_id: str
    size: int | None = None


class Failure(StrEnum):
    """Why a file that may well be a good photo has no verdict."""

    DOWNLOAD = "download failed"
    GAVE_UP = "gave up"


PhotoOutcome = Verdict | ImageFault | Failure


class Notice(StrEnum):
    """What the machinery has `bot.handlers.notify` say."""

    SLOW_DOWN = "slow-down"
    """A flood. Photos past `Settings.photos_per_hour` get no other answer than this."""
    STILL_WAITING = "still-waiting"
    """No worker is alive, and the photo has waited for 30 s. Its answer will follow."""
    APOLOGY = "apology"
    """The update cannot be handled, and no answer will follow."""


class Photos(Protocol):
    async def identify(
        self, files: Sequence[PhotoFile], *, asked: bool = True
    ) -> list[PhotoOutcome]:
        """An outcome for each file. One seen before needs no download and no inference.

        Only this call spends quota, and past the quota it ends the handler. Photos that nobody
        `asked` about have a quota of their own and cause no notice of any kind.
        """

    async def download(self, file: PhotoFile) -> bytes | None:
        """The file's bytes, or None where Telegram does not give them now."""

    async def forget(self, unique_ids: Iterable[str]) -> None:
        """Drops the cached verdicts of these files."""


class Context(CallbackContext[ExtBot[None], dict[Any, Any], dict[Any, Any], dict[Any, Any]]):
    settings: Settings
    storage: Storage
    photos: Photos
    album: tuple[Message, ...]
    """The whole album in order, or else the update's one message, or else nothing."""


Handler = BaseHandler[Update, Context, Any]
