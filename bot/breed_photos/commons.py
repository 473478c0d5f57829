"""Fills the cache of breed photos from Wikimedia Commons, slowly and apart from any answer.

It goes through the catalogue in a fixed order, so its requests say nothing about any user.
"""

import asyncio
import json
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from importlib import metadata
from pathlib import Path
from typing import Any
from uuid import uuid4

import aiohttp
from markupsafe import Markup
from yarl import URL

from bot.api.transport import session_for
from bot.breed_photos import WIDTH
from bot.drawing.canvas import can_draw
from core.breeds import Breed, by_popularity
from core.errors import BadImageError
from core.images import decode, to_jpeg

log = logging.getLogger(__name__)

PAUSE_SECONDS = 2.0
RETRY_SECONDS = 600.0
_ROUND_SECONDS = 24 * 3600
_FRESH_SECONDS = 90 * 24 * 3600  # a file may since have been deleted, or its credit corrected
_MOST_BYTES = 2 * 2**20
_TIMEOUT = aiohttp.ClientTimeout(total=60)
_TRIES = 3


class _UnusableError(Exception):
    """This file cannot be had or shown, though others may."""


class Fetcher:
    def __init__(self, api_url: str, folder: Path, contact: str) -> None:
        self._api = URL(api_url)
        self._folder = folder
        client = f"dogbot/{metadata.version('dog-breed-bot')}"
        agent = (
            f"{client} ({contact}; breed photos for a Telegram bot) aiohttp/{aiohttp.__version__}"
        )
        self._headers = {"User-Agent": agent}

    async def serve(self) -> None:
        failures = 0
        while True:
            try:
                await self.fetch_missing(by_popularity())
            except Exception as error:  # nothing that another site sends may stop the bot
                log.warning("Cannot fetch breed photos for now", extra={"reason": repr(error)})
                await asyncio.sleep(min(RETRY_SECONDS * 2**failures, _ROUND_SECONDS))
                failures = min(failures + 1, 8)
            else:
                failures = 0
                await asyncio.sleep(_ROUND_SECONDS)

    async def fetch_missing(self, breeds: Sequence[Breed]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        async with session_for(self._api) as session:
            for breed in breeds:
                photo = self._folder / f"{breed.id}.jpg"
                if not breed.commons_file or _is_fresh(photo):
                    continue
                try:
                    image, credit = await self._fetch(session, breed.commons_file)
                except (_UnusableError, BadImageError) as error:
                    log.info("A breed has no photo", extra={"breed": breed.id, "reason": error})
                    photo.unlink(missing_ok=True)
                else:  # the credit goes first, so that no photo is ever shown without it
                    _replace(photo.with_suffix(".txt"), credit.encode())
                    _replace(photo, image)

    async def _fetch(self, session: aiohttp.ClientSession, file: str) -> tuple[bytes, str]:
        query: dict[str, str | int] = {
            "action": "query",
            "format": "json",
            "formatversion": 2,
            "redirects": 1,
            "titles": f"File:{file}",
            "prop": "imageinfo",
            "iiprop": "url|extmetadata",
            "iiurlwidth": WIDTH,
            "iiextmetadatafilter": "Artist|Attribution|AttributionRequired|LicenseShortName",
        }
        answer = json.loads(await self._get(session, self._api.update_query(query)))
        [info] = answer["query"]["pages"][0].get("imageinfo", [{}])
        if "thumburl" not in info:
            raise _UnusableError("Commons has no such file")
        credit, thumbnail = _credit(info), URL(info["thumburl"], encoded=True)
        if not self._is_of_the_site(thumbnail):
            raise _UnusableError("its thumbnail is on another site")
        try:
            data = await self._get(session, thumbnail)
        except aiohttp.ClientResponseError as error:
            if error.status not in (
                HTTPStatus.BAD_REQUEST,
                HTTPStatus.NOT_FOUND,
                HTTPStatus.INTERNAL_SERVER_ERROR,
            ):
                raise
            raise _UnusableError("Commons has no thumbnail of it") from None
        return await asyncio.to_thread(lambda: to_jpeg(decode(data, WIDTH))), credit

    def _is_of_the_site(self, url: URL) -> bool:
        """Wikimedia serves thumbnails from other hosts than its API, and has changed them."""
        on_wikimedia = all((u.host or "").endswith(".wikimedia.org") for u in (url, self._api))
        return url.scheme == self._api.scheme and (on_wikimedia or url.host == self._api.host)

    async def _get(self, session: aiohttp.ClientSession, url: URL) -> bytes:
        pause = PAUSE_SECONDS
        for _ in range(_TRIES):
            await asyncio.sleep(pause)
            async with session.get(
                url, headers=self._headers, timeout=_TIMEOUT, allow_redirects=False
            ) as response:
                if response.status == HTTPStatus.TOO_MANY_REQUESTS:
                    pause = max(2 * pause, _seconds(response.headers.get("Retry-After", "")))
                    log.info("Commons asks for a pause", extra={"seconds": pause})
                    continue
                response.raise_for_status()
                try:
                    await response.content.readexactly(_MOST_BYTES)
                except asyncio.IncompleteReadError as whole:
                    return whole.partial
                raise _UnusableError("it is too large")
        await asyncio.sleep(pause)  # one file that is always refused must not hold up the rest
        raise _UnusableError("Commons keeps asking for a pause")


def _credit(info: dict[str, Any]) -> str:
    """The values come as HTML. A photo that cannot be credited as its licence asks is not used."""
    details = info.get("extmetadata") or {}
    text = {name: Markup(str(entry["value"])).striptags() for name, entry in details.items()}
    author, licence = text.get("Attribution") or text.get("Artist"), text.get("LicenseShortName")
    if not licence or not (author or text.get("AttributionRequired") == "false"):
        raise _UnusableError("it names no author or licence")
    if not can_draw(author or ""):
        raise _UnusableError("the font cannot draw its author's name")
    return f"{author or ''}\n{licence} · Wikimedia Commons\n"


def _seconds(retry_after: str) -> float:
    """The header holds seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return RETRY_SECONDS


def _is_fresh(path: Path) -> bool:
    return path.is_file() and time.time() - path.stat().st_mtime < _FRESH_SECONDS


def _replace(path: Path, content: bytes) -> None:
    """Replicas may share the folder, and a card may be reading the file."""
    partial = path.with_name(f"{uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
