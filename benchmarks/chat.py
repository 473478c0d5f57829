"""What a person in a chat waits for, measured through the sandbox beside a plain bot."""

import argparse
import asyncio
import itertools
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from numpy.typing import NDArray

from benchmarks.deployment import TIMEOUT_SECONDS, Deployment, Part, deployed
from benchmarks.photos import mix, write_breed_photos
from core.settings import load_settings
from sandbox import Message, User, media

Row = tuple[str, str]

REPEATS = 10
ALBUMS = 3
BURSTS = 3
BURST = 600
REST = 0.1  # seconds between timings, for the last model's threads to stop spinning
INFERENCES = "dogbot_batch_size_sum"
SEARCHES = ("lab", "germn sheperd", "sausage dog", "terrier", "такса", "p", "golden retreiver")


def measure(photos: list[bytes]) -> list[Row]:
    """Each figure's name and result. DOGBOT_MODEL chooses our model."""
    pictures = [media.photo(photo) for photo in photos]
    with tempfile.TemporaryDirectory() as folder:  # so that answers come with their cards
        write_breed_photos(Path(folder))
        rows = asyncio.run(_with_models(pictures, Path(folder)))
    return rows + asyncio.run(_throughput(pictures))


def _chosen_model() -> dict[str, object]:
    choices = load_settings().model_dump(include={"model", "device", "precision"})
    if Path(choices["model"]).is_dir():  # the parts run in a folder of their own
        choices["model"] = str(Path(choices["model"]).resolve())
    return choices


async def _warm_up(picture: media.Media, *deployments: Deployment) -> None:
    for deployment in deployments:
        await deployment.telegram.user().send(picture.anew()).answer(TIMEOUT_SECONDS)


async def _with_models(pictures: list[media.Media], breed_photos: Path) -> list[Row]:
    async with deployed() as ours, deployed() as classic:
        ours.start_redis()
        bot = await ours.bot(breed_photos=str(breed_photos))
        worker = await ours.start("dogbot worker", **_chosen_model())
        await classic.start("benchmarks.plain_bot classic", **_chosen_model())
        await _warm_up(pictures[0], ours, classic)
        return [
            *await _replies(ours, classic, pictures),
            *await _seen_before(ours, worker, pictures[:REPEATS]),
            await _albums(ours, classic, pictures),
            await _inline_search(ours),
            ("Resident memory, bot", f"{bot.megabytes:.0f} MB"),
            ("Resident memory, worker", f"{worker.megabytes:.0f} MB"),
        ]


async def _wait(sent: Message, replies: int = 1) -> float:
    answers = [await sent.chat.next(TIMEOUT_SECONDS) for _ in range(replies)]
    await asyncio.sleep(REST)
    return answers[-1].at - sent.at


def _against(ours: float, theirs: float) -> str:
    return f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms: {theirs / ours:.1f}x"


async def _replies(ours: Deployment, classic: Deployment, pictures: list[media.Media]) -> list[Row]:
    """The two take turns, photo by photo, so both meet the same machine."""
    waits = [
        [await _wait(each.telegram.user().send(picture.anew())) for each in (ours, classic)]
        for picture in pictures
    ]
    return [
        (
            f"Update to reply, {name} of {len(waits)}, against the classic pipeline in a plain bot",
            _against(*np.percentile(waits, percent, axis=0)),
        )
        for name, percent in (("median", 50), ("p99", 99))
    ]


async def _seen_before(ours: Deployment, worker: Part, pictures: list[media.Media]) -> list[Row]:
    telegram = ours.telegram
    answered: dict[Message, User] = {}
    for picture in pictures:
        user = telegram.user()
        sent = user.send(picture.anew())
        if any("Top 5" in label for label in (await sent.answer()).buttons):
            answered[sent] = user

    async def row(name: str, again: Callable[[Message], Message]) -> Row:
        before = telegram.counts["download"], await worker.metric(INFERENCES)
        waits = [await _wait(again(sent)) for sent in answered]
        downloads = telegram.counts["download"] - before[0]
        inferences = await worker.metric(INFERENCES) - before[1]
        return (
            f"{name}, median of {len(waits)}",
            f"{median(waits) * 1000:.0f} ms, {downloads} downloads, {inferences:.0f} inferences",
        )

    return [
        await row("A photo seen before, forwarded", lambda sent: telegram.user().forward(sent)),
        await row(
            "/top5 afterwards, with its card drawn",
            lambda sent: answered[sent].send("/top5", reply_to=sent),
        ),
        await row("A typed question", lambda sent: answered[sent].send("how long do pugs live?")),
        await row("/collection", lambda sent: answered[sent].send("/collection")),
    ]


async def _albums(ours: Deployment, classic: Deployment, pictures: list[media.Media]) -> Row:
    """Ours answers once, after waiting for further items; the plain bot answers each photo."""
    supply = itertools.cycle(pictures)
    waits = []
    for _ in range(ALBUMS):
        album = [next(supply).anew() for _ in range(10)]
        our_wait = await _wait(ours.telegram.user().send_album(album)[0])
        plain_wait = await _wait(classic.telegram.user().send_album(album)[0], len(album))
        waits.append([our_wait, plain_wait])
    return f"An album of ten, median of {ALBUMS}", _against(*np.median(waits, axis=0))


async def _inline_search(ours: Deployment) -> Row:
    waits = []
    for text in SEARCHES * 3:
        user, start = ours.telegram.user(), time.monotonic()
        await user.inline(text)
        waits.append((time.monotonic() - start) * 1000)
    return (
        f"Inline search, {len(waits)} queries",
        f"median {median(waits):.0f} ms, slowest {max(waits):.0f} ms",
    )


async def _throughput(pictures: list[media.Media]) -> list[Row]:
    burst = list(itertools.islice(itertools.cycle(pictures), BURST))
    async with deployed() as ours, deployed() as in_turn, deployed() as concurrent:
        servers = ours.start_redis()
        processes = {
            "bot": (await ours.bot(pacing=False)).process,
            "worker": (await ours.worker()).process,
            "durable Redis": psutil.Process(servers.durable.child.process.pid),
            "jobs Redis": psutil.Process(servers.jobs.child.process.pid),
            "sequential plain bot": (await in_turn.start("benchmarks.plain_bot fixed")).process,
            "concurrent plain bot": (
                await concurrent.start("benchmarks.plain_bot fixed-concurrent")
            ).process,
        }
        deployments = (ours, in_turn, concurrent)
        await _warm_up(burst[0], *deployments)
        before = _processor_seconds(processes)
        rates = [
            [await _rate(deployment, burst) for deployment in deployments] for _ in range(BURSTS)
        ]
        spent = (_processor_seconds(processes) - before) * 1000 / (BURSTS * len(burst))
    our_rate, *plain_rates = np.median(rates, axis=0)
    name = (
        f"Updates per second through one bot process, median of {BURSTS} bursts of {len(burst)}, "
        "against the faster of a sequential and a concurrent plain bot"
    )
    return [
        (
            name,
            f"{our_rate:.0f} against {max(plain_rates):.0f}: {our_rate / max(plain_rates):.2f}x",
        ),
        (
            "Processor time for each of those updates",
            ", ".join(f"{part} {ms:.1f} ms" for part, ms in zip(processes, spent, strict=True)),
        ),
    ]


def _processor_seconds(processes: dict[str, psutil.Process]) -> NDArray[np.float64]:
    return np.array([sum(process.cpu_times()[:2]) for process in processes.values()])


async def _rate(deployment: Deployment, burst: Sequence[media.Media]) -> float:
    """Each photo is new to the bot, and comes from a chat of its own."""
    telegram = deployment.telegram
    downloads = telegram.counts["download"]
    sent = [telegram.user().send(picture.anew()) for picture in burst]
    start = time.monotonic()
    end = max([(await message.answer(TIMEOUT_SECONDS)).at for message in sent])
    if telegram.counts["download"] - downloads < len(burst):
        raise RuntimeError("a bot answered photos that it had not downloaded")
    return len(burst) / (end - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=60, help="how many photos of the mix")
    for name, result in measure(mix(parser.parse_args().photos)):
        print(f"{name}: {result}")


if __name__ == "__main__":
    main()
