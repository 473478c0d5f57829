"""`dogbot worker`: the part that looks at photos."""

import argparse
import asyncio

from core.redis import connect
from core.settings import Settings
from dogbot.serving import forbid_core_dumps, require_redis


async def _check_redis(url: str, namespace: str) -> None:
    await (await connect(url, namespace)).aclose()


def main(args: argparse.Namespace, settings: Settings) -> None:
    # Loading a model can take minutes, so a wrong address is reported before it.
    url = require_redis(settings.jobs_redis_url or settings.redis_url)
    asyncio.run(_check_redis(url, settings.namespace))
    forbid_core_dumps()

    from inference.loading import load_recognizer
    from inference.worker import serve

    asyncio.run(serve(settings, load_recognizer(settings)))
