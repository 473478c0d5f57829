"""The real bot and the real worker loop, in this process, between the sandbox and real Redis."""

import asyncio
import contextlib
import functools
import io
import json
from pathlib import Path

import pytest
from PIL import Image
from pydantic import SecretStr

from core.breeds import breeds
from core.errors import BadImageError
from core.images import decode
from core.verdict import WHOLE_PHOTO, Guess, Kind, Subject, Verdict
from sandbox import Sandbox, Spec, Switches
from sandbox.waiting import TIMEOUT_SECONDS

SPEC_FILE = Path(__file__).resolve().parents[2] / "shared" / "reference" / "bot-api.json"

_RUNNERS_UP = ("basset-hound", "harrier", "pug", "whippet", "boxer")
_SHADES = range(8, 256, 24)  # far enough apart to outlast resizing and recompression
_COLOURS = [(red, green, blue) for red in _SHADES for green in _SHADES for blue in _SHADES]


def subject(kind, breed, probability=0.94, sure=True, box=WHOLE_PHOTO):
    ids = [breed, *(other for other in _RUNNERS_UP if other != breed)][:5]
    second = min((1 - probability) / 2, probability * 0.8)
    shares = [probability, second, second / 2, second / 4, second / 8]
    guesses = [
        Guess(id=each, name=breeds()[each].name, probability=share)
        for each, share in zip(ids, shares, strict=True)
    ]
    return Subject(kind=kind, box=box, sure=sure and kind is Kind.DOG, breeds=guesses)


def verdict(*subjects, not_a_dog=None):
    return Verdict(model=ScriptedRecognizer.model_id, subjects=subjects, not_a_dog=not_a_dog)


def dog(breed="beagle", probability=0.94, sure=True):
    return verdict(subject(Kind.DOG, breed, probability, sure))


def human(breed="beagle"):
    return verdict(subject(Kind.HUMAN, breed, 0.31))


def plain_photo(colour=(200, 150, 90), size=(400, 300), encoding="JPEG"):
    buffer = io.BytesIO()
    Image.new("RGB", size, colour).save(buffer, encoding)
    return buffer.getvalue()


class ScriptedRecognizer:
    """Knows each photo that it made by its colour, and sees nothing in any other."""

    model_id = "scripted"
    batch_size, batches_at_once = 8, 1

    def __init__(self):
        self.seen = []
        self._script = {}

    def photo(self, outcome, size=(400, 300), encoding="JPEG"):
        """An image that gets this Verdict or ImageFault, at any size and in any format."""
        colour = _COLOURS[len(self._script) + 1]
        self._script[colour] = outcome
        return plain_photo(colour, size, encoding)

    def identify(self, photos, top=5):
        self.seen.extend(photos)
        return [self._look_up(photo) for photo in photos]

    def _look_up(self, photo):
        try:
            pixel = decode(photo, 8).getpixel((0, 0))
        except BadImageError as error:
            return error.fault
        colour = tuple(_SHADES[min((value + 4) // 24, len(_SHADES) - 1)] for value in pixel)
        return self._script.get(colour, verdict())


@functools.cache
def bot_api_spec():
    """None where ../shared is absent, and calls then go unchecked."""
    return Spec(json.loads(SPEC_FILE.read_bytes())) if SPEC_FILE.is_file() else None


def pointed_at(sandbox, settings, **changes):
    """Settings for a bot that talks to the sandbox, with pacing off unless it is asked for."""
    address = {"token": SecretStr(sandbox.token), "api_url": sandbox.url, "pacing": False}
    return settings.model_copy(update=address | {"breed_photos": "off"} | changes)


@contextlib.asynccontextmanager
async def _in_background(coroutine):
    task = asyncio.create_task(coroutine)
    try:
        yield task
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


def running_worker(settings, recognizer):
    from inference.worker import serve

    return _in_background(serve(settings, recognizer))


@contextlib.asynccontextmanager
async def running_bot(sandbox, settings):
    """Enters once the bot asks for updates. If the bot fails, its error is raised."""
    from bot.app import serve

    def attempts():
        return sandbox.counts["getUpdates"] + sandbox.counts["setWebhook"]

    before = attempts()
    async with (
        _in_background(serve(settings)) as bot,
        _in_background(sandbox.until(lambda: attempts() > before)) as started,
    ):
        done, _ = await asyncio.wait([bot, started], return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
        yield bot


async def unread(chat):
    """All that the bot has said in the chat and no wait has returned: [] proves silence.

    A chat is handled in order, so the answer to a last /help comes after all the rest.
    """
    asker = getattr(chat, "owner", None) or chat.state.users[chat.id]
    marker = asker.send(f"/help{chat.state.mention}", chat=chat)
    (await marker.answer()).delete()
    marker.delete()
    return [await chat.next() for _ in list(chat.unread)]


async def response(sent):
    """The last thing said once `sent` is handled, whatever message that is attached to."""
    return (await unread(sent.chat))[-1]


async def forget(user, chat=None):
    """Sends /forget and confirms it."""
    question = await user.send("/forget", chat=chat).answer()
    await user.press(question, "Erase")
    assert "erased your" in (await question.edited()).text


@contextlib.asynccontextmanager
async def checked_sandbox():
    """Whatever breaks the Bot API's spec fails the test."""
    unhurried = Switches(
        inline_deadline=TIMEOUT_SECONDS,
        callback_deadline=TIMEOUT_SECONDS,
        guest_deadline=TIMEOUT_SECONDS,
        first_webhook_retry=0.05,
    )
    async with Sandbox(switches=unhurried, spec=bot_api_spec()) as server:
        yield server
    assert not server.violations, "\n".join(server.violations)


@pytest.fixture
async def sandbox():
    """Telegram with no bot yet."""
    async with checked_sandbox() as server:
        yield server


@pytest.fixture
def recognizer():
    """Override this fixture to give the worker another."""
    return ScriptedRecognizer()


@pytest.fixture
def bot_settings(sandbox, settings):
    """Override this fixture, with `pointed_at`, to change a setting."""
    return pointed_at(sandbox, settings)


@pytest.fixture
async def telegram(sandbox, bot_settings, recognizer):
    """The sandbox, with the bot and a worker running."""
    async with running_worker(bot_settings, recognizer), running_bot(sandbox, bot_settings):
        yield sandbox
