"""`dogbot delete-webhook`: makes Telegram keep updates for polling. None that waits is lost."""

import argparse
import asyncio

from telegram.error import TelegramError

from bot.api.transport import Transport, check_token, make_bot
from core.errors import TransientError
from core.settings import Settings


def main(args: argparse.Namespace, settings: Settings) -> None:
    asyncio.run(_delete(settings))


async def _delete(settings: Settings) -> None:
    async with Transport(settings.api_url) as transport:
        bot = make_bot(settings, transport)
        await check_token(bot, settings)
        try:
            await bot.delete_webhook()
        except TelegramError as error:
            raise TransientError(f"Telegram did not delete it ({error.message[:80]}).") from None
        print(f"@{bot.username} has no webhook now, and can poll.")
