"""Redis servers that are full, damaged, replaced, or short of a key."""

import asyncio
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from redis.asyncio import Redis

from benchmarks.deployment import Deployment, free_port, until
from benchmarks.drills.report import CannotRunError, Report, apologies, repeats
from core.images import MAX_BYTES
from dogbot.processes.private_redis import data_folder, private_redis
from sandbox import media

_OWN_MOUNTS = ("unshare", "--map-root-user", "--mount")
_SMALL_DISK = 'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"'
_OUTAGE_SECONDS = 20


def _with_small_disk(folder: Path) -> list[str]:
    """A wrapper for a command, which alone sees a disk of 4 MB at `folder`."""
    folder.mkdir()
    wrapper = [*_OWN_MOUNTS, "sh", "-c", _SMALL_DISK, str(folder)]
    with suppress(OSError):
        if subprocess.run([*wrapper, "true"], capture_output=True).returncode == 0:
            return wrapper
    raise CannotRunError("it needs Linux's unshare, with the right to make user namespaces")


async def full_disk(deployment: Deployment, report: Report) -> None:
    """The data folder's disk fills up under `dogbot run`, and later has space again."""
    folder = deployment.settings.data_dir
    run = await deployment.start("dogbot run", _with_small_disk(folder), model="densenet")
    await run.ready(2)
    filler = Path(f"/proc/{run.process.pid}/root{folder}/filler")
    with suppress(OSError):
        await asyncio.to_thread(filler.write_bytes, bytes(8 * 2**20))
    sent = deployment.crowd(20, people=10)
    await until(lambda: "is full" in run.output, "the log to name the disk")
    report.says("/ready", await run.readiness("bot"), "503 The durable Redis does not answer")
    await asyncio.sleep(1 if report.quick else _OUTAGE_SECONDS)
    report.says("The log", run.messages, "AOF write error")
    report.says("The log, next", run.messages, "is full. Free some space")
    restarts = run.output.count("Restarting the durable Redis")
    report.expect("Restarts", restarts, restarts < 10)
    await asyncio.to_thread(filler.unlink)
    report.count("Lost", await deployment.unanswered(sent), 0)


async def full_redis(deployment: Deployment, report: Report) -> None:
    """Each server in turn reaches its maxmemory, and is given more."""
    deployment.start_redis()
    bot, _ = await asyncio.gather(deployment.bot(), deployment.worker())
    for role, redis in ("durable", deployment.durable), ("jobs", deployment.volatile):
        await redis.config_set("maxmemory", 1)
        asker = deployment.telegram.user()
        sent = [asker.send(deployment.photo()), *deployment.crowd(3, people=2)]
        report.says(f"{role}: /ready", await bot.readiness(), f"{role} Redis is out of memory")
        if role == "jobs":
            report.says("jobs: /help meanwhile", (await asker.send("/help").answer()).text, "photo")
        else:
            await until(lambda: "maxmemory" in bot.output, "the log to name maxmemory")
            report.says("The log", bot.messages, "maxmemory")
        await redis.config_set("maxmemory", 0)
        report.count(f"{role}: lost", await deployment.unanswered(sent), 0)
        report.count(f"{role}: apologies", apologies(sent), 0)


async def small_jobs_server(deployment: Deployment, report: Report) -> None:
    """A file of 20 MB meets a jobs server of 16 MB."""
    deployment.start_redis()
    await deployment.volatile.config_set("maxmemory", "16mb")
    bot, _ = await asyncio.gather(deployment.bot(), deployment.worker())
    user = deployment.telegram.user()
    large = user.send(media.document(deployment.jpeg.ljust(MAX_BYTES), "dog.jpg", "image/jpeg"))
    report.says("Its answer", (await large.answer(600)).text, "Send it as a photo")
    report.says("The log", bot.messages, "maxmemory is too small")
    report.says("The next photo", (await user.send(deployment.photo()).answer(600)).text, "Beagle")


async def power_cut(deployment: Deployment, report: Report) -> None:
    """Everything dies with photos waiting, and the append-only file is left ending in zeros."""
    first = await deployment.start("dogbot run", model="densenet")
    await first.ready(2)
    user = deployment.telegram.user()
    await user.send("/help").answer(600)
    sent = deployment.crowd(10, people=5)
    await deployment.telegram.all_confirmed(600)
    first.kill()
    for path in data_folder(deployment.settings).rglob("*.incr.aof"):
        os.truncate(path, path.stat().st_size + 4096)
    second = await deployment.start("dogbot run", model="densenet")
    report.says("The log", second.messages, "Repaired Redis's append-only file")
    report.count("Lost", await deployment.unanswered(sent), 0)


async def failover(deployment: Deployment, report: Report) -> None:
    """The durable server becomes its replica's replica, and its address moves over."""
    old, address = deployment.start_redis().durable, deployment.folder / "primary.sock"
    address.symlink_to(urlsplit(old.url).path)
    folder, cache = deployment.folder / "replica", deployment.settings.cache_dir
    with private_redis(folder, cache, ["durable"]) as replica:
        async with Redis.from_url(replica.durable.url) as new:
            ports = {deployment.durable: free_port(), new: free_port()}
            for redis, port in ports.items():
                await redis.config_set("bind", "127.0.0.1", "port", port)
            await new.replicaof("127.0.0.1", ports[deployment.durable])
            bot = await deployment.bot(redis_url=f"unix://{address}")
            await deployment.worker()
            sent = deployment.crowd(5, people=5)
            await deployment.unanswered(sent)
            await deployment.idle(bot)
            await deployment.durable.set("replicated", 1)
            while not await new.exists("replicated"):  # noqa: ASYNC110
                await asyncio.sleep(0.1)

            await deployment.durable.replicaof("127.0.0.1", ports[new])
            await new.replicaof("NO", "ONE")
            sent += deployment.crowd(5, people=5)
            await until(lambda: "read-only" in bot.output, "the log to name the failover")
            report.says("The log", bot.messages, "read-only")
            report.says("/ready", await bot.readiness(), "503 The durable Redis")
            address.unlink()
            address.symlink_to(urlsplit(replica.durable.url).path)
            report.count("Lost", await deployment.unanswered(sent), 0)
            report.count("Repeated", repeats(sent), 0)
            report.expect("The bot stayed up", bot.child.alive, bot.child.alive)
            bot.kill()


async def evicted_photos(deployment: Deployment, report: Report) -> None:
    """The jobs server loses the photos of queued jobs."""
    deployment.start_redis()
    await asyncio.gather(deployment.bot(), deployment.worker(0.3))
    sent = deployment.crowd(24, people=24)
    await deployment.telegram.until(lambda: deployment.telegram.counts["download"] >= 24, 600)
    photos = await deployment.volatile.keys("*:photo:*")
    report.expect("Photos evicted", len(photos), bool(photos))
    await deployment.volatile.delete("", *photos)
    report.count("Lost", await deployment.unanswered(sent), 0)
    report.count("Apologies", apologies(sent), 0)
