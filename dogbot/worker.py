"""`dogbot worker`: the part that looks at photos."""

import argparse
import asyncio
import threading
from contextlib import aclosing

from core.jobs import JobQueue
from core.machine import return_large_buffers
from core.redis import connect_for_jobs
from core.settings import Settings
from core.tasks import race
lazy from inference.loading import load_recognizer
lazy from inference.worker import serve

# A start that is over by then is not worth a message to anyone.
_QUICK_START_SECONDS = 4


async def _check_redis(settings: Settings) -> None:
    async with connect_for_jobs(settings):
        pass


async def _announce_warm_up(settings: Settings, loaded: threading.Event) -> None:
    async def until_loaded() -> None:
        while not loaded.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    if not loaded.wait(_QUICK_START_SECONDS):
        async with (
            connect_for_jobs(settings) as redis,
            aclosing(JobQueue(redis, settings.namespace)) as queue,
        ):
            await race(queue.announce_warm_up(), until_loaded())


def main(args: argparse.Namespace, settings: Settings) -> None:
    return_large_buffers()
    # Loading a model can take minutes, so a wrong address is reported before it.
    asyncio.run(_check_redis(settings))

    # The model loads in the main thread, where Ctrl-C can stop it.
    loaded = threading.Event()
    threading.Thread(
        target=asyncio.run, args=[_announce_warm_up(settings, loaded)], daemon=True
    ).start()
    recognizer = load_recognizer(settings)
    loaded.set()
    asyncio.run(serve(settings, recognizer))
