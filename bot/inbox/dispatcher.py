"""Takes turns from the lanes, runs their handlers, and settles each by how its run ended."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from telegram import Update
from telegram.error import BadRequest, Forbidden
from telegram.ext import Application

from bot import handlers
from bot.context import Context, Handler, Notice
from bot.inbox.queue import ClaimedUpdate, Inbox, Json, QueueKind
from bot.inbox.replay import (
    Attempt,
    Interruption,
    OverQuota,
    RetryLater,
    TelegramUnavailable,
    WorkerUnavailable,
    current_attempt,
)
from bot.recognition import Recognition
from core.monitoring import OUTCOMES, STAGE_SECONDS
from core.tasks import best_effort, cancel

log = logging.getLogger(__name__)

SLOTS = {QueueKind.CHATS: 64, QueueKind.QUERIES: 32}
STILL_WAITING_SECONDS = 30
_STALL_SECONDS = 600
_MAX_CRASHES = 5
_FAILURES_BEFORE_APOLOGY = 10

# Refusals that are nobody's fault, and after which an apology cannot be sent or would be odd.
_EXPECTED_REFUSALS = (
    "not enough rights",
    "have no rights",
    "chat_write_forbidden",
    "chat not found",
    "topic_closed",
    "topic_deleted",
    "thread not found",
    "query is too old",
    "message is not modified",
    "message to edit not found",
)


def _is_expected(error: Exception) -> bool:
    return isinstance(error, Forbidden) or (
        isinstance(error, BadRequest)
        and any(words in error.message.lower() for words in _EXPECTED_REFUSALS)
    )


def pause_after(failures: int) -> float:
    """Short at first, so that work resumes soon after a brief outage."""
    return min(2.0 ** min(failures - 1, 10), 5 + failures**2 / 8, 600)


class Dispatcher:
    def __init__(
        self,
        inbox: Inbox,
        application: Application[Any, Any, Any, Any, Any, Any],
        make_context: Callable[[Update], Context],
        make_photos: Callable[[Attempt], Recognition],
    ) -> None:
        self._inbox = inbox
        self._application = application
        self._make_context = make_context
        self._make_photos = make_photos
        self._handlers = handlers.handlers()
        self._running: dict[asyncio.Task[None], ClaimedUpdate] = {}

    def wants(self, data: Json) -> bool:
        """False for a group's chatter, which is never stored."""
        message = data.get("message")
        if message is None or message["chat"]["type"] == "private":
            return True
        if "photo" in message or "media_group_id" in message:
            return True  # nearly all are wanted, and parsing a flood of them would delay intake
        return self._match(Update.de_json(data, self._application.bot)) is not None

    async def serve(self, stop: asyncio.Event) -> None:
        """After `stop` it ends with the runs in hand. Cancelled, it gives their updates back."""
        takers = [asyncio.create_task(self._fill_slots(kind, stop)) for kind in QueueKind]
        try:
            await asyncio.gather(*takers)
            if self._running:
                await asyncio.wait(self._running)
        finally:
            await cancel(takers)
            unfinished = dict(self._running)
            await cancel(unfinished)
            await best_effort(self._give_back(list(unfinished.values())))

    async def _fill_slots(self, kind: QueueKind, stop: asyncio.Event) -> None:
        busy: set[asyncio.Task[None]] = set()
        freed = asyncio.Event()
        while not stop.is_set():
            if len(busy) == SLOTS[kind]:
                freed.clear()
                await freed.wait()
                continue
            for turn in await self._inbox.take(kind, SLOTS[kind] - len(busy)):
                task = asyncio.create_task(self._take_turn(turn))
                self._running[task] = turn
                busy.add(task)
                for callback in self._running.pop, busy.discard, lambda _: freed.set():
                    task.add_done_callback(callback)

    async def _take_turn(self, turn: ClaimedUpdate) -> None:
        STAGE_SECONDS.labels("waiting").observe(turn.age)
        try:
            run = self._prepare(turn)
        except Exception:
            log.exception("Could not read an update", extra={"update": turn.id})
            await _finish(turn, "unreadable")
            return
        current_attempt.set(run)
        try:
            await _finish(turn, await self._handle(run))
        except Interruption as interruption:
            await _put_off(run, interruption)
        finally:
            del run.context.photos  # it points back at the run, which would await a collection

    def _prepare(self, turn: ClaimedUpdate) -> Attempt:
        updates = [Update.de_json(data, self._application.bot) for data in turn.updates()]
        items = [(m, u) for u in updates if (m := u.message or u.guest_message)]
        items.sort(key=lambda item: item[0].message_id)
        captioned = [update for message, update in items if message.caption]
        update = captioned[0] if captioned else items[0][1] if items else updates[0]
        context = self._make_context(update)
        context.album = tuple(message for message, _ in items)
        return Attempt(turn, update, context, handlers.notify)

    def _match(self, update: Update) -> tuple[Handler, object] | None:
        for handler in self._handlers:
            check = handler.check_update(update)
            if check is not None and check is not False:
                return handler, check
        return None

    async def _handle(self, run: Attempt) -> str:
        """Returns the outcome, unless the run is to be repeated."""
        try:
            async with aclosing(self._make_photos(run)) as run.context.photos:
                if run.turn.crashes >= _MAX_CRASHES:
                    raise RuntimeError("The bot died each time that it handled this update")
                if match := self._match(run.update):
                    handler, check = match
                    await handler.handle_update(run.update, self._application, check, run.context)
        except OverQuota:
            return "declined"
        except Exception as error:
            if _is_expected(error):
                return "refused"
            log.exception("Could not handle an update", extra={"update": run.turn.id})
            await _notify(run, Notice.APOLOGY)
            return "apologised"
        return "handled"

    @staticmethod
    async def _give_back(turns: list[ClaimedUpdate]) -> None:
        await asyncio.gather(*(turn.park(0) for turn in turns))


async def _finish(turn: ClaimedUpdate, outcome: str) -> None:
    OUTCOMES.labels(outcome).inc()
    STAGE_SECONDS.labels("whole").observe(turn.age)
    await turn.finish()


async def _notify(run: Attempt, notice: Notice) -> None:
    try:
        await run.notify(notice)
    except Exception as error:
        if not _is_expected(error):
            log.exception("Could not send a notice", extra={"update": run.turn.id})


async def _put_off(run: Attempt, interruption: Interruption) -> None:
    try:
        match interruption:
            case WorkerUnavailable():
                await _stall(run)
            case TelegramUnavailable() if run.turn.failures >= _FAILURES_BEFORE_APOLOGY:
                # If this gets through, Telegram is up, and it is the reply that it will not take.
                await _notify(run, Notice.APOLOGY)
                log.error("Gave up on a reply", extra={"update": run.turn.id})
                await _finish(run.turn, "apologised")
            case _:
                await _park(run.turn, interruption)
    except Interruption as notice_interrupted:
        await _park(run.turn, notice_interrupted)


async def _stall(run: Attempt) -> None:
    turn = run.turn
    if not (run.asked or turn.is_aside):
        await turn.step_aside()  # or else those who do ask would wait behind it, untold
    elif turn.age < STILL_WAITING_SECONDS:
        await turn.stall(STILL_WAITING_SECONDS - turn.age + 0.01)
    else:
        await _notify(run, Notice.STILL_WAITING)
        await turn.stall(_STALL_SECONDS)


async def _park(turn: ClaimedUpdate, interruption: Interruption) -> None:
    if isinstance(interruption, RetryLater):
        await turn.park(interruption.seconds)
    elif isinstance(interruption, TelegramUnavailable):
        OUTCOMES.labels("retried").inc()
        turn.failures += 1
        await turn.park(pause_after(turn.failures))
