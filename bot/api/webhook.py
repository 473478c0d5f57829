"""Intake by webhook: 200 means that the update is in Redis."""

import asyncio
import hmac
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from telegram import Bot
from telegram.error import BadRequest, RetryAfter, TelegramError

from bot.api.transport import seconds_to_wait
from bot.inbox.intake import UPDATE_TYPES, Intake
from core.errors import SetupError, TransientError
from core.ports import listen, serving
from core.settings import Settings

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
_STORE_SECONDS = 10


def secret_of(settings: Settings, token: str) -> str:
    """The webhook's secret. If none is set it comes from the token, so all replicas agree."""
    if settings.webhook_secret:
        return settings.webhook_secret.get_secret_value()
    return hmac.new(token.encode(), b"dogbot webhook secret", "sha256").hexdigest()


def _application(secret: str, intake: Intake) -> web.Application:
    async def receive(request: web.Request) -> web.Response:
        offered = request.headers.get(SECRET_HEADER, "").encode(errors="replace")
        if not hmac.compare_digest(offered, secret.encode()):
            raise web.HTTPForbidden
        try:
            update = json.loads(await request.read())
        except ValueError:
            raise web.HTTPBadRequest from None
        if not isinstance(update, dict) or not isinstance(update.get("update_id"), int):
            raise web.HTTPBadRequest
        try:
            async with asyncio.timeout(_STORE_SECONDS):
                await intake.accept([update])
        except TimeoutError:
            raise web.HTTPServiceUnavailable from None
        return web.Response()

    app = web.Application()
    app.router.add_post("/{path:.*}", receive)  # a proxy in front may rewrite the URL's path
    return app


async def _register(bot: Bot, url: str, secret: str) -> None:
    while True:
        try:
            await bot.set_webhook(url, allowed_updates=UPDATE_TYPES, secret_token=secret)
        except RetryAfter as error:  # as when replicas start together
            await asyncio.sleep(seconds_to_wait(error))
        except BadRequest as error:
            raise SetupError(
                f"Telegram refuses DOGBOT_WEBHOOK_URL ({error.message}). "
                "It needs a public https address on port 443, 80, 88 or 8443."
            ) from None
        except TelegramError as error:
            raise TransientError(
                f"Could not set the webhook ({error.message[:80]}). Check the network."
            ) from None
        else:
            return


@asynccontextmanager
async def webhook(settings: Settings, url: str, bot: Bot, intake: Intake) -> AsyncIterator[None]:
    """Serves and registers the webhook. It stays registered, for other replicas or for later."""
    secret = secret_of(settings, bot.token)
    # The proxy in front expects this very port, so even the default one must not give way.
    with listen(settings, settings.webhook_host, "webhook_port", fixed=True) as listener:
        async with serving(_application(secret, intake), listener):
            await _register(bot, url, secret)
            yield
