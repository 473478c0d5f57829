"""kill -9 of each part in turn while photos are being answered, and then SIGTERM."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

import psutil

from benchmarks.deployment import Deployment, Part, replies, until
from benchmarks.drills.report import Report, apologies, repeats
from bot.inbox.replay import SENDS_AT_ONCE
from dogbot.processes.private_redis import RedisServer, answers, existing_redis
from sandbox import Message

Killer = Callable[[], Awaitable[None]]
"""Kills a part, and returns when it is back."""

RESUME_SECONDS = 15


def _kill_child(run: Part, word: str) -> None:
    for child in run.process.children():
        with suppress(psutil.NoSuchProcess):
            if any(part.endswith(word) for part in " ".join(child.cmdline()).split()):
                child.kill()
                return
    raise LookupError(f"`dogbot run` has no {word}")


async def _under_dogbot_run(deployment: Deployment) -> tuple[list[Part], dict[str, Killer]]:
    run = await deployment.start("dogbot run", model="densenet")
    await run.ready(2)

    async def kill_part(name: str) -> None:
        before = run.times_ready(name)
        _kill_child(run, name)
        await until(lambda: run.times_ready(name) > before, f"the {name} to be back")

    async def kill_redis(role: str) -> None:
        settings = existing_redis(deployment.settings)
        assert settings
        url = str(settings.redis_url if role == "durable" else settings.jobs_redis_url)
        before = run.output.count(f"the {role} Redis")
        _kill_child(run, f"{role}.sock")
        await until(
            lambda: run.output.count(f"the {role} Redis") > before and answers(url), "Redis"
        )

    return [run], {
        "bot": partial(kill_part, "bot"),
        "worker": partial(kill_part, "worker"),
        "durable Redis": partial(kill_redis, "durable"),
        "jobs Redis": partial(kill_redis, "jobs"),
        "dogbot run": partial(_restart, run, readies=2),
    }


async def _with_no_model(deployment: Deployment) -> tuple[list[Part], dict[str, Killer]]:
    servers = deployment.start_redis()
    bot, worker = await asyncio.gather(deployment.bot(), deployment.worker(0.02))

    async def kill_redis(server: RedisServer) -> None:
        server.kill()
        await asyncio.to_thread(server.start)

    async def kill_both() -> None:
        await asyncio.gather(_restart(bot), _restart(worker))

    return [bot, worker], {
        "durable Redis": partial(kill_redis, servers.durable),
        "jobs Redis": partial(kill_redis, servers.jobs),
        "bot and worker": kill_both,
    }


async def _restart(part: Part, readies: int = 1) -> None:
    before = part.times_ready()
    part.process.kill()
    await part.ended()
    part.kill()
    part.start()
    await part.ready(before + readies)


async def _under_way(deployment: Deployment, photos: int) -> list[Message]:
    sent = deployment.crowd(photos, people=photos // 2)
    await deployment.telegram.until(lambda: sum(bool(m.answers) for m in sent) >= photos // 5, 600)
    return sent


def _delays(sent: Sequence[Message], back: float) -> list[float]:
    """How long after the part was back each photo that was still waiting got its reply."""
    firsts = (replies(message)[0].at for message in sent if replies(message))
    return [at - back for at in firsts if at > back] or [0]


async def kills(deployment: Deployment, report: Report) -> None:
    parts, killers = await (_with_no_model if report.quick else _under_dogbot_run)(deployment)
    rounds, photos = (1, 20) if report.quick else (4, 50)
    batches: list[list[Message]] = []
    delays: dict[str, list[list[float]]] = {name: [] for name in killers}
    for name, kill in [*killers.items()] * rounds:
        batches.append(sent := await _under_way(deployment, photos))
        await kill()
        back = time.monotonic()
        await deployment.unanswered(sent)
        delays[name].append(_delays(sent, back))

    last = await _under_way(deployment, photos)
    for part in parts:
        part.process.terminate()
        await part.ended()
    statuses = [part.child.process.returncode for part in parts]
    for part in parts:
        part.kill()
        part.start()
    lost_at_sigterm = await deployment.unanswered(last)

    everything = [message for sent in batches for message in sent]
    report.figures["Photos, kills"] = len(everything), len(batches)
    report.count("Lost", await deployment.unanswered(everything, quiet=1), 0)
    report.count("Apologies", apologies(everything), 0)
    report.figures["Repeated replies"] = repeats(everything)
    worst = max(map(repeats, batches))
    report.expect("Repeated replies after one kill, at most", worst, worst <= SENDS_AT_ONCE)
    for name, each in delays.items():
        first = max(min(seconds) for seconds in each)
        report.at_most(f"Seconds from {name} being back to the next reply", first, RESUME_SECONDS)
        report.figures[f"Seconds from {name} being back to the last"] = round(
            max(map(max, each)), 1
        )
    report.expect("Exit status at SIGTERM", statuses, not any(statuses))
    report.count("Lost at SIGTERM", lost_at_sigterm, 0)
    report.count("Repeated at SIGTERM", repeats(last), 0)
