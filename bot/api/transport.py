"""HTTP to the Bot API on aiohttp, which takes far less processor time a call than httpx."""

import io
import re
import urllib.request
from datetime import timedelta
from typing import Any

import aiohttp
import httpx
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from telegram.error import InvalidToken, NetworkError, RetryAfter, TelegramError
from telegram.ext import BaseRateLimiter, ExtBot
from telegram.request import BaseRequest, RequestData
from yarl import URL

from core.errors import SetupError, TransientError
from core.images import MAX_BYTES
from core.logs import redact
from core.settings import Settings

WRONG_TOKEN = "Telegram rejects DOGBOT_TOKEN. Copy the bot's token from @BotFather again."

_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=5, sock_read=15)
_BEFORE_SENDING = (
    *(aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError),
    *(ProxyError, ProxyConnectionError, ProxyTimeoutError),
)
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class TooBigError(TelegramError):
    """A download that went past the limit, whatever size Telegram had named."""


class NoResponseError(NetworkError):
    """A time-out or a broken connection, after which the call may or may not have taken effect."""


def seconds_to_wait(error: RetryAfter) -> float:
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


def _proxy_for(url: URL) -> str | None:
    """The environment's proxy for `url`. aiohttp's own look-up costs a thread for each call."""
    if url.host in ("127.0.0.1", "::1", "localhost") or urllib.request.proxy_bypass(url.host or ""):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def session_for(url: URL) -> aiohttp.ClientSession:
    trust = httpx.create_ssl_context() if url.scheme == "https" else True  # certifi's roots
    proxy, cookies = _proxy_for(url), aiohttp.DummyCookieJar()
    if proxy is None or proxy.startswith(("http://", "https://")):
        connector = aiohttp.TCPConnector(limit=0, ssl=trust)
        return aiohttp.ClientSession(connector=connector, cookie_jar=cookies, proxy=proxy)
    # The proxy always resolves the name, because where Telegram is blocked DNS often is too.
    socks_url = re.sub(r"^(socks[45])[ah]", r"\1", proxy)
    try:
        connector = ProxyConnector.from_url(socks_url, rdns=True, limit=0, ssl=trust)
    except ValueError:  # its message may quote a password
        raise SetupError(
            "HTTPS_PROXY or ALL_PROXY is not valid: it should be a URL like "
            "http://host:port or socks5://host:port."
        ) from None
    return aiohttp.ClientSession(connector=connector, cookie_jar=cookies)


def _multipart(data: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(data.json_parameters)
    for name, (filename, content, content_type) in data.multipart_data.items():
        form.add_field(name, content, filename=filename, content_type=content_type)
    return form


class Transport(BaseRequest):
    def __init__(self, api_url: str) -> None:
        self._session = session_for(URL(api_url))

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
        except _BEFORE_SENDING as error:
            raise NetworkError(type(error).__name__) from None
        except (aiohttp.ClientError, OSError, EOFError) as error:
            raise NoResponseError(type(error).__name__) from None


def token_of(settings: Settings) -> str:
    if settings.token is None:
        raise SetupError("Set DOGBOT_TOKEN to the token that @BotFather gives for /newbot.")
    return settings.token.get_secret_value()


def make_bot(
    settings: Settings, transport: Transport, caller: BaseRateLimiter[None] | None = None
) -> ExtBot[None]:
    return ExtBot(
        token_of(settings),
        base_url=f"{settings.api_url}/bot",
        base_file_url=f"{settings.api_url}/file/bot",
        request=transport,
        get_updates_request=transport,
        rate_limiter=caller,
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
