"""The contestants of the chat benchmarks: processes of their own, each with its own sandbox."""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import psutil
from pydantic import SecretStr

from bot.sandbox import Sandbox, media
from core.settings import PREFIX, Settings, load_settings
from core.tasks import race
from dogbot.child import Child
from dogbot.private_redis import private_redis

ROOT = Path(__file__).resolve().parents[1]
FIRST_START = 1200  # seconds: a model may have to be downloaded and compiled

# The operator's token, Redis and webhook must play no part.
_KEPT_SETTINGS = {"model", "device", "precision", "cache_dir", "backbones_dir"}


@dataclass
class Contestant:
    telegram: Sandbox
    parts: dict[str, psutil.Process] = field(default_factory=dict)

    def cpu_seconds(self) -> dict[str, float]:
        return {name: sum(part.cpu_times()[:2]) for name, part in self.parts.items()}

    def metrics_port(self) -> int | None:
        connections = self.parts["worker"].net_connections()
        return next((c.laddr[1] for c in connections if c.status == psutil.CONN_LISTEN), None)

    async def inferences(self) -> int:
        """How many photos the worker has put through its model, by its own metrics."""
        url = f"http://127.0.0.1:{self.metrics_port()}/metrics"
        async with aiohttp.request("GET", url) as response:
            metrics = await response.text()
        [total] = re.findall(r"\ndogbot_batch_size_sum (.+)", metrics)
        return round(float(total))


@asynccontextmanager
async def contestant(
    commands: dict[str, str], warm_up: media.Media, *, redis: bool = False, pacing: bool = True
) -> AsyncIterator[Contestant]:
    """Runs `python -m` with each command, and enters once a first photo has been answered."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        entrant = Contestant(await stack.enter_async_context(Sandbox()))
        settings = _settings(entrant.telegram, folder, pacing)
        children = {}
        if redis:
            servers = stack.enter_context(private_redis(folder / "redis", settings.cache_dir))
            settings = servers.applied_to(settings)
            children = {"durable Redis": servers.durable.child, "jobs Redis": servers.jobs.child}
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(PREFIX)},
            **settings.as_environment(),
            "PYTHONPATH": str(ROOT),
            "no_proxy": "127.0.0.1",
        }
        for name, command in commands.items():
            arguments = [sys.executable, "-m", *command.split()]
            children[name] = child = Child(arguments, env=environment, cwd=folder)
            stack.callback(child.kill)
        entrant.parts = {name: psutil.Process(each.process.pid) for name, each in children.items()}
        await race(_first_answer(entrant, warm_up), _watch(children))
        yield entrant


def _settings(telegram: Sandbox, folder: Path, pacing: bool) -> Settings:
    kept = load_settings().model_dump(include=_KEPT_SETTINGS)
    if Path(kept["model"]).is_dir():
        kept["model"] = str(Path(kept["model"]).resolve())
    return Settings.model_construct(
        **kept,
        token=SecretStr(telegram.token),
        api_url=telegram.url,
        data_dir=folder,
        pacing=pacing,
        bot_monitor_port=0,
        worker_monitor_port=0,
        log_level="WARNING",
    )


async def _first_answer(entrant: Contestant, photo: media.Media) -> None:
    # A worker listens once it is ready. Before that, the answer might be "still waiting".
    while "worker" in entrant.parts and not entrant.metrics_port():  # noqa: ASYNC110
        await asyncio.sleep(0.2)
    await entrant.telegram.user().send(photo.anew()).answer(FIRST_START)


async def _watch(children: dict[str, Child]) -> None:
    while all(child.alive for child in children.values()):  # noqa: ASYNC110
        await asyncio.sleep(0.2)
    dead = [name for name, child in children.items() if not child.alive]
    raise RuntimeError(f"the {dead[0]} ended before its first answer")
