"""`dogbot bot`: the part that talks to Telegram."""

import argparse
import asyncio
import gc
import os
import sys

from core.machine import return_large_buffers
from core.settings import Settings
lazy from bot.app import serve


def main(args: argparse.Namespace, settings: Settings) -> None:
    os.environ.setdefault("PTB_TIMEDELTA", "1")  # or else the library warns at the first 429
    # httpx would import its own command line, and with it 6 MB of rich, click and pygments.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    gc.set_threshold(10_000)  # at the default of 700, collections take 8% of a busy bot's time
    return_large_buffers()
    asyncio.run(serve(settings))
