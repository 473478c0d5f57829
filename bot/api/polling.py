"""Updates from Telegram into Redis. Telegram hears that one arrived only once it is stored."""

import asyncio
import json
import logging
from collections.abc import Callable, Iterable
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import urlencode

from telegram import Bot, Update
from telegram.error import InvalidToken, NetworkError, RetryAfter, TelegramError

from bot.api.transport import WRONG_TOKEN, Transport
from bot.delivery import seconds_to_wait
from bot.inbox.queue import Inbox, IncomingUpdate, Json
from bot.limits import Limits
from core.errors import SetupError
from core.tasks import best_effort, race

log = logging.getLogger(__name__)

KINDS = (
    Update.MESSAGE,
    Update.CALLBACK_QUERY,
    Update.INLINE_QUERY,
    Update.MY_CHAT_MEMBER,
    Update.GUEST_MESSAGE,
)

_POLL_SECONDS = 10
_LEAD_SECONDS = 5
_LONGEST_PAUSE = 8


class Intake:
    def __init__(self, inbox: Inbox, wants: Callable[[Json], bool]) -> None:
        self._inbox = inbox
        self._wants = wants

    async def accept(self, updates: Iterable[Json]) -> None:
        await self._inbox.accept(filter(None, map(self._sort, updates)))

    def _sort(self, update: Json) -> IncomingUpdate | None:
        try:
            wanted = any(kind in update for kind in KINDS) and self._wants(update)
            return IncomingUpdate.of(update) if wanted else None
        except Exception:  # one update that we cannot read must not block those behind it
            log.exception("Passed over an update", extra={"update": update.get("update_id")})
            return None


class Poller:
    """Telegram allows one poller for a token, so of several replicas one polls and all handle."""

    def __init__(self, bot: Bot, transport: Transport, limits: Limits, intake: Intake) -> None:
        self._bot = bot
        self._transport = transport
        self._limits = limits
        self._intake = intake

    async def serve(self) -> None:
        try:
            while True:
                await self._until_leading(True)
                await race(self._poll(), self._until_leading(False))
        finally:
            await best_effort(self._limits.lead(0))

    async def _until_leading(self, leading: bool) -> None:
        while await self._limits.lead(_LEAD_SECONDS) != leading:  # noqa: ASYNC110
            await asyncio.sleep(1)

    async def _poll(self) -> None:
        offset, pause, webhook_deleted = 0, 0.0, False
        while True:
            try:
                webhook_deleted = webhook_deleted or await self._bot.delete_webhook()
                updates = await self._fetch(offset)
            except InvalidToken:
                raise SetupError(WRONG_TOKEN) from None
            except TelegramError as error:
                log.warning("Could not fetch updates", extra={"reason": error.message[:200]})
                pause = min(2 * pause or 0.5, _LONGEST_PAUSE)
                told = seconds_to_wait(error) if isinstance(error, RetryAfter) else 0
                await asyncio.sleep(max(pause, told))
                continue
            await self._intake.accept(updates)
            # An empty answer leaves nothing to confirm, and ids may start anew below the offset.
            offset, pause = updates[-1]["update_id"] + 1 if updates else 0, 0

    async def _fetch(self, offset: int) -> list[Json]:
        """As plain JSON, which is what is stored. The library would make objects of it."""
        form = {"offset": offset, "timeout": _POLL_SECONDS, "allowed_updates": json.dumps(KINDS)}
        url = f"{self._bot.base_url}/getUpdates"
        status, body = await self._transport.fetch("POST", url, urlencode(form))
        if status == HTTPStatus.UNAUTHORIZED:
            raise InvalidToken
        try:
            answer = json.loads(body)
        except ValueError:
            raise NetworkError(f"HTTP status {status}") from None
        if seconds := answer.get("parameters", {}).get("retry_after"):
            raise RetryAfter(timedelta(seconds=seconds))
        if status != HTTPStatus.OK:
            raise NetworkError(answer.get("description", f"HTTP status {status}"))
        updates: list[Json] = answer["result"]
        return updates
