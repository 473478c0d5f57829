"""HTTP to the Bot API on aiohttp, which takes far less processor time a call than httpx."""

import io
import urllib.request
from typing import Any

import aiohttp
import httpx
from telegram.error import InvalidToken, NetworkError, TelegramError, TimedOut
from telegram.ext import BaseRateLimiter, ExtBot
from telegram.request import BaseRequest, RequestData
from yarl import URL

from core.errors import SetupError, TransientError
from core.images import MAX_BYTES
from core.logs import redact
from core.settings import Settings

WRONG_TOKEN = "Telegram rejects DOGBOT_TOKEN. Copy the bot's token from @BotFather again."

_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=5, sock_read=15)
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class TooBigError(TelegramError):
    """A download that went past the limit, whatever size Telegram had named."""


def _proxy_for(url: URL) -> str | None:
    """Looked up once: aiohttp's own look-up costs two trips to a thread for each call."""
    if url.host in ("127.0.0.1", "::1", "localhost") or urllib.request.proxy_bypass(url.host or ""):
        return None
    return urllib.request.getproxies().get(url.scheme)


def _multipart(data: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(data.json_parameters)
    for name, (filename, content, content_type) in data.multipart_data.items():
        form.add_field(name, content, filename=filename, content_type=content_type)
    return form


class Transport(BaseRequest):
    def __init__(self, api_url: str) -> None:
        url = URL(api_url)
        trust = httpx.create_ssl_context() if url.scheme == "https" else True  # certifi's roots
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trust),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=_proxy_for(url),
        )

    @property
    def read_timeout(self) -> float | None:
        return _TIMEOUT.sock_read

    async def initialize(self) -> None:
        """The session is ready from the start."""

    async def shutdown(self) -> None:
        await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: object = None,
        write_timeout: object = None,
        connect_timeout: object = None,
        pool_timeout: object = None,
    ) -> tuple[int, bytes]:
        if request_data is None:
            return await self.fetch(method, url)
        if request_data.contains_files:
            return await self.fetch(method, url, _multipart(request_data))
        return await self.fetch(method, url, request_data.url_encoded_parameters())

    async def fetch(
        self, method: str, url: str, form: aiohttp.FormData | str | None = None
    ) -> tuple[int, bytes]:
        options: dict[str, Any] = {"headers": _FORM} if isinstance(form, str) else {}
        try:
            async with self._session.request(
                method, url, data=form, timeout=_TIMEOUT, **options
            ) as response:
                body = io.BytesIO()
                async for chunk in response.content.iter_any():
                    body.write(chunk)
                    if body.tell() > MAX_BYTES:
                        raise TooBigError("The file is too big")
                return response.status, body.getvalue()
        # Their causes are left out, because aiohttp's errors quote the URL and with it the token.
        except TimeoutError:
            raise TimedOut from None
        except aiohttp.ClientError as error:
            raise NetworkError(type(error).__name__) from None


def token_of(settings: Settings) -> str:
    if settings.token is None:
        raise SetupError("Set DOGBOT_TOKEN to the token that @BotFather gives for /newbot.")
    return settings.token.get_secret_value()


def make_bot(
    settings: Settings, transport: Transport, delivery: BaseRateLimiter[None] | None = None
) -> ExtBot[None]:
    return ExtBot(
        token_of(settings),
        base_url=f"{settings.api_url}/bot",
        base_file_url=f"{settings.api_url}/file/bot",
        request=transport,
        get_updates_request=transport,
        rate_limiter=delivery,
    )


async def check_token(bot: ExtBot[None], settings: Settings) -> None:
    """Initialises the bot, which asks Telegram who it is."""
    try:
        await bot.initialize()
    except InvalidToken:
        raise SetupError(WRONG_TOKEN) from None
    except TelegramError as error:
        raise TransientError(
            redact(f"Cannot reach Telegram at {settings.api_url} ({error.message[:80]}). ")
            + "Check the network, HTTPS_PROXY and DOGBOT_API_URL."
        ) from None
