"""What a handler is given.

A handler may be stopped at any call to Telegram or to `Photos`, and is then run again from the
top, so its own writes must be safe to repeat. bot/inbox/replay.py has the mechanism.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

from telegram import Message, Update
from telegram.ext import Application, BaseHandler, CallbackContext, ExtBot

from bot.breed_photos import BreedPhotos
from bot.storage import Storage
from bot.storage.records import UserSettings
from core.errors import ImageFault
from core.settings import Settings
from core.verdict import Verdict


@dataclass(frozen=True)
class PhotoFile:
    file_id: str
    unique_id: str
    size: int | None = None
    thumbnail: PhotoFile | None = None
    """Stands in where the file cannot be read."""


class Failure(StrEnum):
    """Why a file that may well be a good photo has no verdict."""

    DOWNLOAD = "download failed"
    GAVE_UP = "gave up"
    NO_SPACE = "no space"
    """The operator's jobs server is too small for it."""


PhotoOutcome = Verdict | ImageFault | Failure
Drawing = Callable[[bytes], bytes | None]


class Notice(StrEnum):
    """What the bot says about an update apart from its answer."""

    SLOW_DOWN = "slow-down"
    """A flood. Photos past `Settings.photos_per_hour` get no other answer than this."""
    TOO_FAST = "too-fast"
    """The sender's messages or button presses come too fast, and some are skipped."""
    STILL_WAITING = "still-waiting"
    """The photo has waited 30 s for a worker. Its answer will follow."""
    WARMING_UP = "warming-up"
    """A worker is downloading or compiling its model. The answer will follow."""
    APOLOGY = "apology"
    """The update cannot be handled, and no answer will follow."""


class Photos(Protocol):
    in_memory: bool
    """Whether the photos that wait for a worker are sure to stay off every disk."""

    async def identify(self, files: Sequence[PhotoFile]) -> list[PhotoOutcome]:
        """An outcome for each file. One seen before needs no download and no inference.

        Only this call spends the photo quota, and past the quota it ends the handler.
        """

    async def draw_on(self, file: PhotoFile, draw: Drawing) -> bytes | None:
        """What `draw` makes of the photo as a small JPEG, or None if that cannot be had now."""

    async def draw(self, draw: Callable[[], bytes | None]) -> bytes | None:
        """Makes a picture that needs no user's photo, in its turn among the other drawings."""

    async def is_warming_up(self) -> bool:
        """Whether a worker is on a slow start, such as its first."""

    async def cancel(self) -> None:
        """Takes this update's photos out of the workers' queue."""

    async def forget(self, person: int) -> None:
        """Erases what `person` sent before this update and is still waiting, in any chat."""

    async def forget_verdicts(self, unique_ids: Iterable[str]) -> None:
        """Drops the cached verdicts of these files."""


AnyApplication = Application[Any, Any, Any, Any, Any, Any]


class Context(CallbackContext[ExtBot[None], dict[Any, Any], dict[Any, Any], dict[Any, Any]]):
    def __init__(
        self,
        application: AnyApplication,
        settings: Settings,
        storage: Storage,
        photos: Photos,
        breed_photos: BreedPhotos,
        album: tuple[Message, ...],
    ) -> None:
        super().__init__(application)
        self.settings = settings
        self.storage = storage
        self.photos = photos
        self.breed_photos = breed_photos
        self.user_settings = UserSettings()
        """The sender's, which the dispatcher reads before it runs a handler."""
        self.album = album
        """The whole album in order, or else the update's one message, or else nothing."""
        self.asked = True
        """A handler clears this for photos that the bot looks at of its own accord. They have a
        quota of their own, and cause no notice of any kind."""


Handler = BaseHandler[Update, Context, Any]
