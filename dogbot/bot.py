"""`dogbot bot`: the part that talks to Telegram."""

import argparse
import asyncio

from core.errors import SetupError
from core.settings import Settings
from dogbot.serving import forbid_core_dumps, require_redis


def main(args: argparse.Namespace, settings: Settings) -> None:
    if settings.token is None:
        raise SetupError(
            "DOGBOT_TOKEN is not set. Send /newbot to @BotFather in Telegram, "
            "and put the token in .env as DOGBOT_TOKEN=..."
        )
    require_redis(settings.redis_url)
    forbid_core_dumps()

    from bot.service import serve

    asyncio.run(serve(settings))
