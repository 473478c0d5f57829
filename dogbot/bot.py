"""`dogbot bot`: the part that talks to Telegram."""

import argparse
import asyncio

from bot.app import serve
from core.settings import Settings


def main(args: argparse.Namespace, settings: Settings) -> None:
    asyncio.run(serve(settings))
