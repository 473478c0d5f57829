"""A deployment for drills and benchmarks: the sandbox, Redis, and processes to start and kill."""

import asyncio
import io
import json
import random
import re
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import aiohttp
import psutil
from PIL import Image
from pydantic import SecretStr
from redis.asyncio import Redis

from bot.context import Notice
from bot.wording import notices
from bot.wording.language import get_language
from core.child import Child
from core.settings import Settings, load_settings
from core.tasks import cancel
from dogbot.processes.private_redis import PrivateRedis, private_redis
from sandbox import Message, Sandbox, Switches, media

ROOT = Path(__file__).resolve().parents[1]
TIMEOUT_SECONDS = 600
MB = 1e6
DEPTH = 'dogbot_queue_depth{queue="updates"}'

WARMING_UP = notices.notice(get_language("en"), Notice.WARMING_UP, 0).unescape()
STILL_WAITING = notices.notice(get_language("en"), Notice.STILL_WAITING, 0).unescape()


def is_slow_down(message: Message) -> bool:
    return "slow down" in message.text


def replies(sent: Message) -> list[Message]:
    """Its answers and apologies, without the notices."""
    return [
        m for m in sent.answers if m.text not in (STILL_WAITING, WARMING_UP) and not is_slow_down(m)
    ]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def noise_jpeg() -> bytes:
    """800 px, and about as many bytes as a photo of that size."""
    small = Image.frombytes("RGB", (160, 120), random.Random(0).randbytes(160 * 120 * 3))
    file = io.BytesIO()
    small.resize((800, 600)).save(file, "JPEG", quality=50)
    return file.getvalue()


async def until[T](check: Callable[[], T], what: str = "a condition") -> T:
    """Polls `check`, and returns its first true value."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (found := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {TIMEOUT_SECONDS} s for {what}")
        await asyncio.sleep(0.05)
    return found


class Part:
    """A process of ours, with its output in a file."""

    def __init__(self, command: str, settings: Settings, log: Path, wrapper: Sequence[str]) -> None:
        self._command = [*wrapper, sys.executable, "-m", *command.split()]
        self._env = settings.child_environment() | {"PYTHONPATH": str(ROOT)}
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
    def messages(self) -> str:
        """The messages of its log, a line each."""
        entries = (json.loads(line) for line in self.output.splitlines() if line.startswith("{"))
        return "\n".join(entry["message"] for entry in entries)

    @property
    def process(self) -> psutil.Process:
        return psutil.Process(self.child.process.pid)

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / MB

    @property
    def peak_megabytes(self) -> float:
        """The most memory that it has ever had resident, which Linux records."""
        status = Path(f"/proc/{self.child.process.pid}/status").read_text("utf-8")
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / MB

    def times_ready(self, part: str = "") -> int:
        return self.output.count(f"{part} is ready")

    async def ready(self, times: int = 1) -> None:
        await until(lambda: self.times_ready() >= times or not self.child.alive, "a part to start")
        if self.times_ready() < times:
            raise RuntimeError(f"{self._command} did not start: {self.output[-2000:]}")

    async def ended(self) -> None:
        await until(lambda: not self.child.alive, "a part to end")

    async def restart_when_dead(self) -> None:
        """Plays compose's restart policy."""
        while True:
            await self.ended()
            self.kill()
            self.start()

    async def _get(self, path: str, part: str = "") -> tuple[int, str]:
        port = re.findall(rf'"monitor_port": (\d+).*{part} is ready', self.output)[-1]
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
            return response.status, await response.text()

    async def metric(self, name: str) -> float:
        _, metrics = await self._get("/metrics")
        return sum(map(float, re.findall(rf"^{re.escape(name)} (.+)", metrics, re.MULTILINE)))

    async def readiness(self, part: str = "") -> str:
        """The status and the text of /ready. Under `dogbot run`, name the part."""
        return "{} {}".format(*await self._get("/ready", part))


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
            breed_photos="off",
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

    def launch(self, command: str, wrapper: Sequence[str] = (), /, **changes: object) -> Part:
        """Starts a module of ours with changed settings. `wrapper` is a command that runs it."""
        log = self.folder / f"{len(self.parts)}.log"
        part = Part(command, self.settings.model_copy(update=changes), log, wrapper)
        self.parts.append(part)
        self._stack.callback(part.kill)
        return part

    async def start(self, command: str, wrapper: Sequence[str] = (), /, **changes: object) -> Part:
        """As `launch`, but returns once it is ready."""
        part = self.launch(command, wrapper, **changes)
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

    async def unanswered(self, sent: Sequence[Message], quiet: float = TIMEOUT_SECONDS) -> int:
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
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while await bot.metric(DEPTH):  # noqa: ASYNC110
                await asyncio.sleep(0.2)


@asynccontextmanager
async def deployed() -> AsyncIterator[Deployment]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dogbot-drill-")))
        switches = Switches(inline_deadline=TIMEOUT_SECONDS, callback_deadline=TIMEOUT_SECONDS)
        yield Deployment(await stack.enter_async_context(Sandbox(switches=switches)), folder, stack)
