"""`dogbot worker`: the part that looks at photos."""

import argparse
import asyncio

from core.machine import return_large_buffers
from core.redis import connect_for_jobs
from core.settings import Settings
lazy from inference.loading import load_recognizer
lazy from inference.worker import serve


async def _check_redis(settings: Settings) -> None:
    async with connect_for_jobs(settings):
        pass


def main(args: argparse.Namespace, settings: Settings) -> None:
    return_large_buffers()
    # Loading a model can take minutes, so a wrong address is reported before it.
    asyncio.run(_check_redis(settings))

    asyncio.run(serve(settings, load_recognizer(settings)))
