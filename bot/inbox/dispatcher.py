"""Claims updates from the inbox, runs their handlers, and settles each by how its attempt ended."""

import asyncio
import logging
import time
from collections.abc import Callable

from telegram import Chat, Message, Update
from telegram.error import BadRequest, Forbidden

from bot import handlers
from bot.context import AnyApplication, Context, Notice
from bot.handlers import access, which_photo
from bot.inbox.queue import ClaimedUpdate, Inbox, QueueKind
from bot.inbox.replay import (
    Attempt,
    CallLog,
    Interruption,
    OverQuota,
    RetryLater,
    TelegramUnavailable,
    UnconfirmedError,
    WorkerUnavailable,
)
from bot.inbox.slots import Slot, Slots
from bot.limits.quota import GROUP_RATE, INLINE_RATE, PRIVATE_RATE, Quota
from bot.storage.history import ForgottenError
from core.monitoring import OUTCOMES, STAGE_SECONDS
from core.tasks import best_effort, cancel

log = logging.getLogger(__name__)

SLOTS = {QueueKind.CHATS: 64, QueueKind.QUERIES: 32}
STILL_WAITING_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 600
_MAX_CRASHES = 5
_TOO_FAST = "too-fast"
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
    "message to edit not found",
)

MakeContext = Callable[[ClaimedUpdate, tuple[Message, ...]], Context]
"""Makes the context for an update, given its album."""


class Dispatcher:
    def __init__(
        self, inbox: Inbox, application: AnyApplication, make_context: MakeContext, quota: Quota
    ) -> None:
        self._inbox = inbox
        self._application = application
        self._make_context = make_context
        self._quota = quota
        self._running: dict[asyncio.Task[None], ClaimedUpdate] = {}
        self._started = time.monotonic()

    async def serve(self, stop: asyncio.Event) -> None:
        """Runs until `stop`, then finishes the updates in hand. Cancelled, it gives them back."""
        claimers = [asyncio.create_task(self._fill_slots(kind, stop)) for kind in QueueKind]
        try:
            await asyncio.gather(*claimers)
            if self._running:
                await asyncio.wait(self._running)
        finally:
            await cancel(claimers)
            unfinished = dict(self._running)
            await cancel(unfinished)
            await best_effort(_give_back(list(unfinished.values())))

    async def _fill_slots(self, kind: QueueKind, stop: asyncio.Event) -> None:
        slots = Slots(SLOTS[kind])
        while (free := await slots.wait_for_free()) and not stop.is_set():
            for claimed in await self._inbox.claim(kind, free):
                task = asyncio.create_task(self._dispatch(claimed, Slot(slots)))
                self._running[task] = claimed
                task.add_done_callback(self._running.pop)

    async def _dispatch(self, claimed: ClaimedUpdate, slot: Slot) -> None:
        STAGE_SECONDS.labels("waiting").observe(claimed.age)
        try:
            if (attempt := self._prepare(claimed, slot)) is None:
                await _finish(claimed, "unreadable")
                return
            with attempt.running():
                try:
                    await _finish(claimed, await self._handle(attempt))
                except Interruption as interruption:
                    await self._reschedule(attempt, interruption)
        finally:
            slot.release()

    def _prepare(self, claimed: ClaimedUpdate, slot: Slot) -> Attempt | None:
        """Parses the stored updates. An album goes by its item with a caption, or its first."""
        try:
            updates = [Update.de_json(data, self._application.bot) for data in claimed.updates()]
        except Exception:
            log.exception("Could not read an update", extra={"update": claimed.id})
            return None
        items = [(m, u) for u in updates if (m := u.message or u.guest_message)]
        items.sort(key=lambda item: item[0].message_id)
        captioned = [update for message, update in items if message.caption]
        update = captioned[0] if captioned else items[0][1] if items else updates[0]
        context = self._make_context(claimed, tuple(message for message, _ in items))
        return Attempt(claimed, update, context, slot, CallLog(claimed))

    async def _handle(self, attempt: Attempt) -> str:
        """Runs the update's handler. Returns the outcome, unless the attempt is interrupted."""
        try:
            if attempt.claimed.crashes >= _MAX_CRASHES:
                raise RuntimeError("The bot died each time that it handled this update")
            await self._route(attempt)
        except OverQuota:
            return "declined"
        except ForgottenError:
            return "forgotten"
        except UnconfirmedError:
            log.warning(
                "Telegram confirmed no copy of a reply", extra={"update": attempt.claimed.id}
            )
            return "unconfirmed"
        except Exception as error:
            if _is_expected(error):
                return "refused"
            log.exception("Could not handle an update", extra={"update": attempt.claimed.id})
            await _notify(attempt, Notice.APOLOGY)
            return "apologised"
        return "handled"

    async def _route(self, attempt: Attempt) -> None:
        update, context = attempt.update, attempt.context
        if not access.is_allowed(update, context.settings):
            if access.is_told(update):
                if context.settings.pacing:
                    await self._limit_rate(attempt)
                await access.refuse(update, context)
            raise OverQuota
        user = update.effective_user
        context.user_settings, _ = await asyncio.gather(  # so that they share one round trip
            context.storage.users.settings(user.id if user else 0),
            which_photo.note(update, context),
        )
        if found := handlers.find(update):
            handler, check = found
            if context.settings.pacing and handlers.is_rate_limited(update, handler):
                await self._limit_rate(attempt)
            await handler.handle_update(update, self._application, check, context)

    async def _limit_rate(self, attempt: Attempt) -> None:
        """Ends the attempt if its sender has sent too much, too fast, in this chat."""
        claimed, update = attempt.claimed, attempt.update
        if _TOO_FAST not in claimed.fields:
            if not claimed.is_first_attempt:
                return
            chat, sender, message = update.effective_chat, update.effective_sender, update.message
            rate = PRIVATE_RATE if chat is None or chat.type == Chat.PRIVATE else GROUP_RATE
            bucket = f"{chat and chat.id}:{sender and sender.id}"
            if update.inline_query:
                bucket, rate = claimed.queue, INLINE_RATE
            elif own_limit := handlers.own_limit(update):
                bucket += f":{own_limit}"
            sent = message.date.timestamp() if message else time.time() - claimed.age
            allowed, tell = await self._quota.charge_update(bucket, claimed.id, sent, rate)
            if allowed:
                return
            if not tell:
                raise OverQuota
            await claimed.set_fields({_TOO_FAST: b"1"})  # the notice may need a later attempt
        await attempt.notify(Notice.TOO_FAST)
        raise OverQuota

    async def _reschedule(self, attempt: Attempt, interruption: Interruption) -> None:
        claimed = attempt.claimed
        try:
            match interruption:
                case WorkerUnavailable():
                    await self._wait_for_worker(attempt)
                case TelegramUnavailable() if claimed.failures >= _FAILURES_BEFORE_APOLOGY:
                    # If this gets through, Telegram is up, and it is the reply that it refuses.
                    await _give_up(attempt, "Gave up on a reply")
                case _:
                    await _retry_later(claimed, interruption)
        except Interruption as notice_interrupted:
            await _retry_later(claimed, notice_interrupted)

    async def _wait_for_worker(self, attempt: Attempt) -> None:
        claimed = attempt.claimed
        # Time before this process started does not count: the worker may be just as new.
        waited = min(claimed.age, time.monotonic() - self._started)
        left = attempt.context.settings.max_wait - waited
        # A guest can be sent only one message, so a notice would take the answer's place.
        is_warming_up = (
            not attempt.update.guest_message and await attempt.context.photos.is_warming_up()
        )
        if left <= 0:
            await attempt.context.photos.cancel()
            await _give_up(attempt, "No worker answered a photo within DOGBOT_MAX_WAIT")
        elif not (attempt.context.asked or claimed.is_deferred):
            await claimed.defer()  # or else those who do ask would wait behind it, untold
        elif not is_warming_up and claimed.age < STILL_WAITING_SECONDS:
            await claimed.wait_for_worker(min(left, STILL_WAITING_SECONDS - claimed.age) + 0.01)
        else:
            if attempt.update.guest_message or await claimed.claim_delay_notice():
                await _notify(attempt, Notice.WARMING_UP if is_warming_up else Notice.STILL_WAITING)
            await claimed.wait_for_worker(min(left, _LONGEST_PAUSE_SECONDS) + 0.01)


def pause_after(failures: int) -> float:
    """Seconds until the next attempt. Short at first, so that work resumes after a brief outage."""
    return min(2.0 ** min(failures - 1, 10), 5 + failures**2 / 8, _LONGEST_PAUSE_SECONDS)


async def _retry_later(claimed: ClaimedUpdate, interruption: Interruption) -> None:
    if isinstance(interruption, RetryLater):
        await claimed.retry_later(interruption.seconds)
    elif isinstance(interruption, TelegramUnavailable):
        OUTCOMES.labels("retried").inc()
        claimed.failures += 1
        await claimed.retry_later(pause_after(claimed.failures))


async def _give_back(updates: list[ClaimedUpdate]) -> None:
    await asyncio.gather(*(claimed.retry_later(0) for claimed in updates))


async def _give_up(attempt: Attempt, reason: str) -> None:
    await _notify(attempt, Notice.APOLOGY)
    log.error(reason, extra={"update": attempt.claimed.id})
    await _finish(attempt.claimed, "apologised")


async def _finish(claimed: ClaimedUpdate, outcome: str) -> None:
    OUTCOMES.labels(outcome).inc()
    STAGE_SECONDS.labels("whole").observe(claimed.age)
    await claimed.finish()


async def _notify(attempt: Attempt, notice: Notice) -> None:
    try:
        await attempt.notify(notice)
    except Exception as error:
        if not _is_expected(error):
            log.exception("Could not send a notice", extra={"update": attempt.claimed.id})


def _is_expected(error: Exception) -> bool:
    return isinstance(error, Forbidden | ForgottenError) or (
        isinstance(error, BadRequest)
        and any(words in error.message.lower() for words in _EXPECTED_REFUSALS)
    )
