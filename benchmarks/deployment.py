"""What every drill needs: the sandbox, processes to start and kill, and a count of the replies."""

import asyncio
import io
import os
import random
import re
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import psutil
from PIL import Image
from pydantic import SecretStr
from redis.asyncio import Redis

from bot.context import Failure, Notice
from bot.wording import notices
from bot.wording.language import get_language
from core.settings import PREFIX, Settings, load_settings
from core.tasks import cancel
from dogbot.child import Child
from dogbot.private_redis import PrivateRedis, private_redis
from sandbox import Message, Sandbox, Switches, media

ROOT = Path(__file__).resolve().parents[1]
PATIENCE = 600
MB = 1e6
DEPTH = 'dogbot_queue_depth{queue="updates"}'

_ENGLISH = get_language("en")
STILL_WAITING = notices.notice(_ENGLISH, Notice.STILL_WAITING, 0).unescape()
GAVE_UP = notices.no_verdict(_ENGLISH, Failure.GAVE_UP).unescape()
_APOLOGIES = {
    notices.notice(_ENGLISH, Notice.APOLOGY, 0).unescape(),
    *(notices.no_verdict(_ENGLISH, failure).unescape() for failure in Failure),
}


@dataclass
class Report:
    """A drill's figures, and the promises that it found broken."""

    quick: bool
    figures: dict[str, object] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)

    def expect(self, name: str, value: object, holds: bool) -> None:
        self.figures[name] = value
        if not holds:
            self.broken.append(f"{name}: {value}")

    def count(self, name: str, value: int, expected: int) -> None:
        self.expect(name, value, value == expected)

    def at_most(self, name: str, value: float, limit: float) -> None:
        """For timing and memory, which a quick drill on a busy machine cannot judge."""
        self.expect(name, round(value, 2), self.quick or value <= limit)


def is_slow_down(message: Message) -> bool:
    return "slow down" in message.text


def replies(sent: Message) -> list[Message]:
    """Its answers and apologies, without the notices."""
    return [m for m in sent.answers if m.text != STILL_WAITING and not is_slow_down(m)]


def repeats(sent: Sequence[Message]) -> int:
    return sum(len(replies(message)[1:]) for message in sent)


def apologies(sent: Sequence[Message]) -> int:
    return sum(reply.text in _APOLOGIES for message in sent for reply in replies(message))


def noise_jpeg() -> bytes:
    """800 px, and about as many bytes as a photo of that size."""
    small = Image.frombytes("RGB", (160, 120), random.Random(0).randbytes(160 * 120 * 3))
    file = io.BytesIO()
    small.resize((800, 600)).save(file, "JPEG", quality=50)
    return file.getvalue()


async def until(check: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not check():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE} s for {what}")
        await asyncio.sleep(0.1)


class Part:
    """A process of ours, with its output in a file."""

    def __init__(self, command: str, settings: Settings, log: Path) -> None:
        self._command = [sys.executable, "-m", *command.split()]
        inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith(PREFIX)}
        self._env = inherited | settings.as_environment() | {"PYTHONPATH": str(ROOT)}
        self._log = log
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as output:
            self.child = Child(self._command, env=self._env, cwd=self._log.parent, output=output)

    def kill(self) -> None:
        self.child.kill()

    @property
    def output(self) -> str:
        return self._log.read_text()

    @property
    def process(self) -> psutil.Process:
        return psutil.Process(self.child.process.pid)

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / MB

    def times_ready(self, part: str = "") -> int:
        return self.output.count(f"{part} is ready")

    async def ready(self, times: int = 1) -> None:
        await until(lambda: self.times_ready() >= times or not self.child.alive, "a part to start")
        if self.times_ready() < times:
            raise RuntimeError(f"{self._command[2:]} did not start: {self.output[-2000:]}")

    async def ended(self) -> None:
        await until(lambda: not self.child.alive, "a part to end")

    async def restart_when_dead(self) -> None:
        """Plays compose's restart policy."""
        while True:
            await self.ended()
            self.kill()
            self.start()

    async def metric(self, name: str) -> float:
        port = re.findall(r'"monitor_port": (\d+)', self.output)[-1]
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as response:
            values = re.findall(rf"^{re.escape(name)} (.+)", await response.text(), re.MULTILINE)
        return sum(map(float, values))


class Deployment:
    def __init__(self, telegram: Sandbox, folder: Path, stack: AsyncExitStack) -> None:
        self.telegram = telegram
        self.folder = folder
        self.jpeg = noise_jpeg()
        self.parts: list[Part] = []
        self._picture = media.photo(self.jpeg)
        self._stack = stack
        local = load_settings().model_dump(include={"cache_dir", "backbones_dir"})
        # The operator's own token, Redis and webhook must play no part.
        self.settings = Settings.model_construct(
            **local,
            token=SecretStr(telegram.token),
            api_url=telegram.url,
            data_dir=folder / "data",
            bot_monitor_port=0,
            worker_monitor_port=0,
            log_format="json",
        )

    def start_redis(self) -> PrivateRedis:
        servers = private_redis(self.settings.data_dir, self.settings.cache_dir)
        self.servers = self._stack.enter_context(servers)
        self.settings = self.servers.applied_to(self.settings)
        self.durable = Redis.from_url(self.servers.durable.url)
        self.volatile = Redis.from_url(self.servers.jobs.url)
        self._stack.push_async_callback(self.durable.aclose)
        self._stack.push_async_callback(self.volatile.aclose)
        return self.servers

    async def start(self, command: str, **changes: object) -> Part:
        log = self.folder / f"{len(self.parts)}.log"
        part = Part(command, self.settings.model_copy(update=changes), log)
        self.parts.append(part)
        self._stack.callback(part.kill)
        await part.ready()
        return part

    async def bot(self, **changes: object) -> Part:
        return await self.start("dogbot bot", **changes)

    async def worker(self, seconds_a_photo: float = 0, **changes: object) -> Part:
        return await self.start(f"benchmarks.instant_worker {seconds_a_photo}", **changes)

    def keep_alive(self, part: Part) -> None:
        self._stack.push_async_callback(cancel, [asyncio.create_task(part.restart_when_dead())])

    def photo(self) -> media.Media:
        return self._picture.anew()

    def crowd(self, photos: int, people: int) -> list[Message]:
        users = [self.telegram.user() for _ in range(people)]
        return [users[number % people].send(self.photo()) for number in range(photos)]

    async def unanswered(self, sent: Sequence[Message], quiet: float = PATIENCE) -> int:
        """Waits for a reply to each message, for as long as some keep coming."""
        waiting, progress = list(sent), time.monotonic()
        while waiting and time.monotonic() - progress < quiet:
            await asyncio.sleep(0.1)
            before, waiting = len(waiting), [m for m in waiting if not (m.answers and replies(m))]
            if len(waiting) < before:
                progress = time.monotonic()
        return len(waiting)

    @staticmethod
    async def idle(bot: Part) -> None:
        """Returns once the bot holds no update, so that no further reply can come."""
        async with asyncio.timeout(PATIENCE):
            while await bot.metric(DEPTH):  # noqa: ASYNC110
                await asyncio.sleep(0.2)


@asynccontextmanager
async def deployed() -> AsyncIterator[Deployment]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dogbot-drill-")))
        switches = Switches(inline_deadline=PATIENCE, callback_deadline=PATIENCE)
        yield Deployment(await stack.enter_async_context(Sandbox(switches=switches)), folder, stack)
