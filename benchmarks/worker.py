"""How fast a worker is, from the photos' bytes through Redis to their verdicts."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import aclosing, nullcontext

from benchmarks.deployment import deployed
from core.jobs import Job, JobQueue, JobState
from core.machine import core_count
from core.redis import connect
from core.tasks import race

# Enough to keep a GPU busy, and within what the queue takes.
JOBS_IN_FLIGHT = 300
# One process cannot send photos as fast as a GPU answers them.
CORES_PER_SENDER = 8
WARM_UP_PHOTOS = 8


async def _send(url: str, namespace: str, photos: dict[str, bytes], in_flight: int) -> list[float]:
    async with connect(url, namespace) as redis, aclosing(JobQueue(redis, namespace)) as queue:
        waiting = iter(photos.items())

        async def answer(name: str, photo: bytes) -> None:
            result = await queue.recognise(Job(name, name), lambda: nullcontext(photo), 600)
            if isinstance(result, JobState):
                raise RuntimeError(f"a photo got no answer: {result}")

        async def one_by_one() -> None:
            for name, photo in waiting:
                await answer(name, photo)

        while not await queue.workers():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        start = time.time()
        senders = asyncio.gather(*(one_by_one() for _ in range(in_flight)))
        await race(queue.listen(), asyncio.wait_for(senders, None))
        return [start, time.time()]


def _sender(url: str, namespace: str, photos: dict[str, bytes], in_flight: int) -> list[float]:
    """Has each photo answered, and returns the times at which that began and ended."""
    return asyncio.run(_send(url, namespace, photos, in_flight))


async def worker_rate(photos: Sequence[bytes], **settings: str) -> float:
    senders = max(1, core_count() // CORES_PER_SENDER)
    async with deployed() as deployment:
        url, namespace = deployment.start_redis().jobs.url, deployment.settings.namespace
        await deployment.start("dogbot worker", **settings)
        with ProcessPoolExecutor(senders) as pool:

            async def seconds(batch: Sequence[bytes], prefix: str) -> float:
                named = [(f"{prefix}{number}", photo) for number, photo in enumerate(batch)]
                shares = (dict(named[first::senders]) for first in range(senders))
                sent = (
                    pool.submit(_sender, url, namespace, share, JOBS_IN_FLIGHT // senders)
                    for share in shares
                )
                starts, ends = zip(
                    *await asyncio.gather(*map(asyncio.wrap_future, sent)), strict=True
                )
                return float(max(ends) - min(starts))

            await seconds(photos[:WARM_UP_PHOTOS], "warm")
            return len(photos) / await seconds(photos, "timed")
