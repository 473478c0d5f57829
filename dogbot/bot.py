"""`dogbot bot`: the part that talks to Telegram."""

import argparse
import asyncio

from core.errors import SetupError
from core.settings import Settings


def main(args: argparse.Namespace, settings: Settings) -> None:
    if settings.token is None:
        raise SetupError(
            "DOGBOT_TOKEN is not set. Send /newbot to @BotFather in Telegram, "
            "and put the token in .env as DOGBOT_TOKEN=..."
        )

    from bot.service import serve

    asyncio.run(serve(settings))
