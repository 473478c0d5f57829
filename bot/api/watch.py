"""Asks Telegram now and then whether all is well, which a webhook's silence does not tell."""

import asyncio
import logging

from telegram import Bot
from telegram.error import InvalidToken, TelegramError

from bot.api.transport import WRONG_TOKEN
from core.errors import SetupError

log = logging.getLogger(__name__)

CHECK_SECONDS = 30


class TelegramWatch:
    def __init__(self, bot: Bot, webhook_url: str | None) -> None:
        self._bot = bot
        self._webhook_url = webhook_url
        self._fault: str | None = None

    async def fault(self) -> str | None:
        """What the last check found wrong, in words, or None."""
        return self._fault

    async def serve(self) -> None:
        """Runs until the token is revoked, and then raises a SetupError."""
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            fault = await self._check()
            if fault and fault != self._fault:
                log.warning(fault)
            self._fault = fault

    async def _check(self) -> str | None:
        try:
            webhook = await self._bot.get_webhook_info()
        except TelegramError as error:
            # The library raises InvalidToken for any 404 too, such as a proxy's.
            if isinstance(error, InvalidToken) and "unauthorized" in error.message.lower():
                raise SetupError(WRONG_TOKEN) from None
            return "Telegram does not answer"
        if self._webhook_url and webhook.url != self._webhook_url:
            return "Something else has changed this bot's webhook. Restart the bot to take it back"
        return None
