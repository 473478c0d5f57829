"""Files from Telegram, with a bound on the bytes that are in this process at once."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from telegram import Bot
from telegram.error import BadRequest, RetryAfter, TelegramError

from bot.api.transport import TooBigError, Transport, seconds_to_wait
from bot.context import PhotoFile
from core.errors import BadImageError, ImageFault
from core.images import MAX_BYTES
from core.monitoring import STAGE_SECONDS

log = logging.getLogger(__name__)

SMALL_BYTES = 2**20
_BUDGET_WAIT_SECONDS = 2


class DownloadError(Exception):
    def __init__(self, *, final: bool) -> None:
        self.final = final
        """Whether trying again cannot help."""


class DownloadDelayedError(Exception):
    """The file can be fetched only after `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class _Budget:
    def __init__(self, size: int) -> None:
        self._free = size
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def holding(self, size: int) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_BUDGET_WAIT_SECONDS):
                while size > self._free:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise DownloadDelayedError(1) from None
        self._free -= size
        try:
            yield
        finally:
            self._free += size
            self._freed.set()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RetryAfter as error:
        raise DownloadDelayedError(seconds_to_wait(error)) from None
    except TelegramError as error:
        reason = error.message.lower()
        if "file is too big" in reason and isinstance(error, BadRequest | TooBigError):
            raise BadImageError(ImageFault.TOO_MANY_BYTES) from None
        log.warning("A download failed", extra={"reason": error.message[:200]})
        final = isinstance(error, BadRequest) and "temporarily" not in reason
        raise DownloadError(final=final) from None


class Downloads:
    def __init__(self, bot: Bot, transport: Transport) -> None:
        self._bot = bot
        self._transport = transport
        # Two budgets, so that a slow large file holds up no ordinary photo.
        self._small = _Budget(16 * SMALL_BYTES)
        self._large = _Budget(MAX_BYTES)

    @asynccontextmanager
    async def fetched(self, file: PhotoFile) -> AsyncIterator[bytes]:
        """The file's bytes, which count against the budget until the block ends."""
        _check_size(file.size)
        with _explained():
            remote = await self._bot.get_file(file.file_id)
        size = remote.file_size or file.size or MAX_BYTES
        _check_size(size)
        if not remote.file_path:
            raise DownloadError(final=False)
        async with (self._small if size <= SMALL_BYTES else self._large).holding(size):
            with _explained(), STAGE_SECONDS.labels("download").time():
                content = await self._read(remote.file_path)
            yield content

    async def _read(self, location: str) -> bytes:
        """Reads the file, without the copy of its bytes that the library's own download makes."""
        if location.startswith(self._bot.base_file_url):
            return await self._transport.retrieve(location)
        return await asyncio.to_thread(Path(location).read_bytes)  # a Bot API server with --local


def _check_size(size: int | None) -> None:
    if size and size > MAX_BYTES:
        raise BadImageError(ImageFault.TOO_MANY_BYTES)
