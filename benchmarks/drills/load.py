"""Floods, backlogs, long runs and large files."""

import asyncio
import io
import random
from collections.abc import Callable, Sequence

import pillow_heif
import psutil
from PIL import Image
from redis.asyncio import Redis

from benchmarks.deployment import (
    DEPTH,
    MB,
    Deployment,
    Part,
    is_slow_down,
    replies,
)
from benchmarks.drills.report import Report, refused_for_speed, repeats
from bot.limits.quota import GROUP_RATE
from core.images import MAX_BYTES
from sandbox import Message, media

BOT_MEGABYTES = 150
# What files may add to a worker that has answered an ordinary photo.
WORKER_EXTRA_MEGABYTES = 850
HISTORY_BYTES = 800
_MODEL_SECONDS = 0.04


async def _bystanders(deployment: Deployment, count: int) -> list[float]:
    """How long each of some people, one after another, waits for an answer."""
    waits = []
    for _ in range(count):
        sent = deployment.telegram.user().send(deployment.photo())
        waits.append((await sent.answer()).at - sent.at)
    return waits


def _slow_downs(sent: Sequence[Message]) -> int:
    return sum(map(is_slow_down, sent[0].chat.bot_messages))


async def flood(deployment: Deployment, report: Report) -> None:
    """Pacing is off, so a flood presses as hard as it can. The model takes 40 ms a photo."""
    deployment.start_redis()
    deployment.telegram.switches.privacy_mode = False
    photos, quota, samples = (80, 30, 2) if report.quick else (500, 200, 20)
    bot, _ = await asyncio.gather(
        deployment.bot(pacing=False, photos_per_hour=quota), deployment.worker(_MODEL_SECONDS)
    )
    usual = min(await _bystanders(deployment, samples))
    members = [deployment.telegram.user() for _ in range(10)]
    group, user, collector = (
        deployment.telegram.group(members[0]),
        deployment.telegram.user(),
        deployment.telegram.user(),
    )
    floods: dict[str, Callable[[], list[Message]]] = {
        "A user": lambda: [user.send(deployment.photo()) for _ in range(photos)],
        "A group": lambda: [
            members[n % 10].send(deployment.photo(), "/breed", chat=group) for n in range(photos)
        ],
        "A user with albums": lambda: [
            item
            for _ in range(photos // 10)
            for item in collector.send_album([deployment.photo() for _ in range(10)])
        ],
    }
    for who, send in floods.items():
        sent = send()
        waits = await _bystanders(deployment, samples)
        await deployment.telegram.all_confirmed()
        await deployment.idle(bot)
        report.at_most(f"{who}: longest delay to another chat, seconds", max(waits) - usual, 1)
        report.count(f"{who}: told to slow down", _slow_downs(sent), 1)
        answered = sum(len(replies(message)) for message in sent)
        report.count(f"{who}: answers", answered, quota // 10 if "albums" in who else quota)

    guest = deployment.telegram.user()
    albums = [guest.send_album([deployment.photo() for _ in range(10)])[0] for _ in range(3)]
    report.count("Three albums of ten: lost", await deployment.unanswered(albums), 0)
    report.count("Three albums of ten: told to slow down", _slow_downs(albums), 0)


async def command_flood(deployment: Deployment, report: Report) -> None:
    """One member sends /help 60 times, and then another asks about a photo."""
    deployment.start_redis()
    telegram = deployment.telegram
    telegram.switches.privacy_mode, telegram.switches.send_limits = False, True
    await asyncio.gather(deployment.bot(), deployment.worker())
    flooder, other = telegram.user(), telegram.user()
    group = telegram.group(other)
    helps = [flooder.send("/help", chat=group) for _ in range(60)]
    photo = other.send(deployment.photo(), "/breed", chat=group)
    report.at_most(
        "Seconds until the photo is answered", (await photo.answer(600)).at - photo.at, 12
    )
    said = [answer.text for message in helps for answer in message.answers]
    report.count("Told that it is too much", sum("a lot at once" in text for text in said), 1)
    report.count("Answers to /help", len(said) - 1, GROUP_RATE.burst)
    report.count("Sends over Telegram's limits", refused_for_speed(deployment), 0)


async def _used(redis: Redis) -> float:
    return float((await redis.info("memory"))["used_memory"] / MB)


async def _memory(deployment: Deployment, parts: dict[str, Part]) -> dict[str, float]:
    sizes = {name: part.megabytes for name, part in parts.items()}
    return sizes | {
        "durable Redis": await _used(deployment.durable),
        "jobs Redis": await _used(deployment.volatile),
    }


def _expect_flat(report: Report, before: dict[str, float], after: dict[str, float]) -> None:
    for name, size in after.items():
        report.figures[f"MB, {name}"] = f"{before[name]:.1f} to {size:.1f}"
        report.at_most(f"MB gained, {name}", size - before[name], 2 + 0.05 * before[name])


async def backlog(deployment: Deployment, report: Report) -> None:
    """Photos pile up while no worker runs, and then one starts."""
    deployment.start_redis()
    bot = await deployment.bot(pacing=False)
    photos = 300 if report.quick else 10_000
    before = await _memory(deployment, {"bot": bot})
    sent = deployment.crowd(photos, people=photos // 10)
    await deployment.telegram.all_confirmed(600)
    piled = await _memory(deployment, {"bot": bot})
    report.count("Updates waiting", int(await bot.metric(DEPTH)), photos)
    report.count("Downloads meanwhile", deployment.telegram.counts["download"], 0)
    stored = (piled["durable Redis"] - before["durable Redis"]) * MB / photos
    report.at_most("Bytes of durable Redis for each", stored, 2500)

    worker = await deployment.worker()
    found = await deployment.telegram.user().inline("beagle")
    ahead = sum(bool(replies(message)) for message in sent)
    overtook = bool(found.results) and (report.quick or ahead < photos / 10)
    report.expect("Photos answered before a later inline query", ahead, overtook)
    draining = asyncio.create_task(deployment.unanswered(sent))
    samples = [piled]
    while not draining.done():
        samples.append(await _memory(deployment, {"bot": bot, "worker": worker}))
        await asyncio.wait([draining], timeout=0.5)
    report.count("Lost", await draining, 0)
    report.count("Repeated", repeats(sent), 0)
    report.figures["MB, bot, at rest"] = round(before["bot"], 1)
    for name in samples[-1]:
        peak = max(sample.get(name, 0) for sample in samples)
        report.at_most(f"MB, {name}, peak", peak, BOT_MEGABYTES)


async def soak(deployment: Deployment, report: Report) -> None:
    """25 people send photos. By half way their histories and the verdict cache are full."""
    deployment.start_redis()
    bot, worker = await asyncio.gather(
        deployment.bot(pacing=False, photos_per_hour=10**6), deployment.worker()
    )
    users = [deployment.telegram.user() for _ in range(25)]
    rounds = 2 if report.quick else 100
    halves, lost = [], 0
    for _ in range(2):
        for _ in range(rounds):
            lost += await deployment.unanswered(
                [user.send(deployment.photo()) for user in users * 2]
            )
        await deployment.idle(bot)
        halves.append(await _memory(deployment, {"bot": bot, "worker": worker}))
    report.figures["Photos"] = 2 * rounds * 2 * len(users)
    report.count("Lost", lost, 0)
    _expect_flat(report, *halves)

    middle = deployment.jpeg[len(deployment.jpeg) // 2 :][:32]
    files = [path for path in deployment.folder.rglob("*") if path.is_file()]
    report.count("Files with photo bytes", sum(middle in p.read_bytes() for p in files), 0)
    report.count("Photos left in Redis", len(await deployment.volatile.keys("*:photo:*")), 0)
    report.count("Updates left in Redis", len(await deployment.durable.keys("*:item:*")), 0)
    logged = sum(deployment.telegram.token.encode() in path.read_bytes() for path in files)
    report.count("Files with the token", logged, 0)


async def large_files(deployment: Deployment, report: Report) -> None:
    """Many people send a file of 20 MB at once."""
    jobs_redis = psutil.Process(deployment.start_redis().jobs.child.process.pid)
    bot, _ = await asyncio.gather(deployment.bot(), deployment.worker(0.5))
    large = media.document(deployment.jpeg.ljust(MAX_BYTES), "dog.jpg", "image/jpeg")
    sent = [deployment.telegram.user().send(large.anew()) for _ in range(2 if report.quick else 40)]
    waiting, peaks = asyncio.create_task(deployment.unanswered(sent)), []
    while not waiting.done():
        peaks.append((bot.megabytes, jobs_redis.memory_info().rss / MB))
        await asyncio.wait([waiting], timeout=0.02)
    report.figures["Files"] = len(sent)
    report.count("Lost", await waiting, 0)
    report.at_most("MB, bot, peak", max(peak[0] for peak in peaks), BOT_MEGABYTES)
    report.at_most("MB, jobs Redis, peak", max(peak[1] for peak in peaks), 300)


def _costly_files(quick: bool) -> dict[str, bytes]:
    """Files within our limits that take the most memory to decode, by name."""

    def saved(picture: Image.Image, encoding: str, **options: object) -> bytes:
        picture.save(file := io.BytesIO(), encoding, **options)
        return file.getvalue()

    side = 2000 if quick else 8000
    noise = Image.frombytes(
        "RGB", (side // 3,) * 2, random.Random(0).randbytes((side // 3) ** 2 * 3)
    )
    flat = Image.new("RGBA", (side, side), (200, 150, 90, 254))
    heic = io.BytesIO()
    pillow_heif.from_pillow(flat.convert("RGB").crop((0, 0, side, side * 3 // 4))).save(
        heic, enc_params={"preset": "ultrafast"}
    )
    return {
        "PNG of 19 MB": saved(noise.crop((0, 0, noise.width, noise.height * 9 // 10)), "PNG"),
        "transparent PNG of 64 megapixels": saved(flat, "PNG"),
        "HEIC of 48 megapixels": heic.getvalue(),
        "WebP of 64 megapixels": saved(flat, "WEBP", method=0),
    }


async def costly_files(deployment: Deployment, report: Report) -> None:
    """Ten people at once send each costly file, to a real worker and then for a card."""
    deployment.start_redis()
    files, people = await asyncio.to_thread(_costly_files, report.quick), 1 if report.quick else 10
    bot = await deployment.bot()

    def send_all(file: bytes, caption: str) -> list[Message]:
        document = media.document(file, "dog", "application/octet-stream")
        return [deployment.telegram.user().send(document.anew(), caption) for _ in range(people)]

    worker = await deployment.start("dogbot worker", model="densenet")
    await deployment.unanswered(deployment.crowd(1, 1))
    at_rest = worker.peak_megabytes
    report.figures["MB, worker, at rest"] = round(at_rest)
    for name, file in files.items():
        report.count(f"{name}: lost", await deployment.unanswered(send_all(file, "")), 0)
        extra = worker.peak_megabytes - at_rest
        report.at_most(f"{name}: MB more in the worker so far", extra, WORKER_EXTRA_MEGABYTES)
    worker.process.terminate()
    await worker.ended()

    await deployment.worker()  # it sees a dog in every file, so each gets a card
    for name, file in files.items():
        sent = send_all(file, "/top5")
        await deployment.unanswered(sent)
        cards = sum(bool(reply.photo) for message in sent for reply in replies(message))
        report.expect(f"{name}: cards", cards, report.quick or cards > 0)
    report.at_most("MB, bot, peak", bot.peak_megabytes, BOT_MEGABYTES)


async def history_size(deployment: Deployment, report: Report) -> None:
    """What each answered photo leaves in durable Redis, for people who send 20 and who send one."""
    server = deployment.start_redis().durable
    await deployment.worker()
    photos = 100 if report.quick else 4000

    async def stored_bytes() -> float:
        server.stop()  # a server that has just loaded its data holds no buffers
        await asyncio.to_thread(server.start)
        async with Redis.from_url(server.url) as redis:
            await asyncio.sleep(0.5)  # for its tables to settle
            return await _used(redis) * MB

    for each, limit in (20, HISTORY_BYTES), (1, 2 * HISTORY_BYTES):
        before, bot = await stored_bytes(), await deployment.bot(pacing=False)
        await deployment.unanswered(deployment.crowd(photos, people=photos // each))
        await deployment.idle(bot)
        bot.kill()
        size = (await stored_bytes() - before) / photos
        report.at_most(f"Bytes for each photo, at {each} a person", size, limit)
