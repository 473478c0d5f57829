"""The bot process: makes its parts, and runs them until it is told to stop."""

import asyncio
import gc
import logging
import os
from contextlib import AsyncExitStack, aclosing

from telegram import Update
from telegram.error import TelegramError
from telegram.ext import ApplicationBuilder, ContextTypes, ExtBot

from bot import handlers
from bot.api.downloads import Downloads
from bot.api.polling import Intake, Poller
from bot.api.transport import Transport, check_token, make_bot, token_of
from bot.api.webhook import webhook
from bot.context import Context
from bot.delivery import Delivery
from bot.inbox.dispatcher import Dispatcher
from bot.inbox.queue import Inbox
from bot.limits import Limits
from bot.recognition import Recognition
from bot.storage import Storage
from core.jobs import JobQueue
from core.monitoring import monitoring
from core.redis import connect
from core.settings import Settings
from core.tasks import after, race, stop_signal

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 5
_LAST_SENDS_SECONDS = 2


def key_prefix(settings: Settings) -> str:
    """Each bot has keys of its own, so another token never gets this one's unfinished updates."""
    return f"{settings.namespace}:bot:{token_of(settings).partition(':')[0]}:"


async def serve(settings: Settings) -> None:
    """Until SIGTERM. Then it finishes the updates in hand, and the rest wait in Redis."""
    os.environ.setdefault("PTB_TIMEDELTA", "1")  # or else the library warns at the first 429
    gc.set_threshold(10_000)  # at the default of 700, collections take 8% of a busy bot's time
    prefix, namespace = key_prefix(settings), settings.namespace
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        durable = await enter(connect(settings.redis_url, namespace))
        textual = await enter(connect(settings.redis_url, namespace, text=True))
        volatile = await enter(connect(settings.jobs_redis_url or settings.redis_url, namespace))
        inbox = await enter(aclosing(Inbox(durable, prefix)))
        storage = await enter(aclosing(Storage(textual, settings)))
        limits = await enter(aclosing(Limits(volatile, prefix, settings)))
        jobs = await enter(aclosing(JobQueue(volatile, namespace)))

        transport, delivery = Transport(settings.api_url), Delivery(limits)
        await enter(transport)
        bot = make_bot(settings, transport, delivery)
        await check_token(bot, settings)
        builder = ApplicationBuilder().context_types(ContextTypes(Context))
        application = builder.bot(bot).updater(None).job_queue(None).build()
        downloads = Downloads(bot)

        def make_context(update: Update) -> Context:
            context = Context.from_update(update, application)
            context.settings, context.storage = settings, storage
            return context

        async def backlogs() -> dict[str, tuple[int, float]]:
            return {"updates": await inbox.backlog(), "jobs": await jobs.backlog()}

        dispatcher = Dispatcher(
            inbox, application, make_context, lambda run: Recognition(run, jobs, downloads, limits)
        )
        intake = Intake(inbox, dispatcher.wants)
        stop = stack.enter_context(stop_signal())
        if settings.webhook_url:
            await enter(webhook(settings, settings.webhook_url, bot, intake))
        await enter(monitoring(settings, "bot", backlogs))
        log.info("Answering as @%s", bot.username)

        async def receive_then_drain() -> None:
            if not settings.webhook_url:
                await race(Poller(bot, transport, limits, intake).serve(), stop.wait())
            await after(stop, _DRAIN_SECONDS)
            await race(delivery.close(), asyncio.sleep(_LAST_SENDS_SECONDS))

        await race(
            dispatcher.serve(stop),
            receive_then_drain(),
            jobs.listen(),
            *(stream.keep_claims() for stream in inbox.streams.values()),
            _wake_stalled_lanes(inbox, jobs),
            _keep_house(bot, inbox),
        )


async def _wake_stalled_lanes(inbox: Inbox, jobs: JobQueue) -> None:
    while True:
        if await jobs.workers():
            await inbox.wake()
        await asyncio.sleep(0.5)


async def _keep_house(bot: ExtBot[None], inbox: Inbox) -> None:
    published = False
    while True:
        if not published:
            try:
                await handlers.publish(bot)
                published = True
            except TelegramError as error:
                log.warning("Could not publish the command menus", extra={"reason": error})
        await inbox.compact_hourly()
        await asyncio.sleep(60)
