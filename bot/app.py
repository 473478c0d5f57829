"""The bot process: makes its parts, and runs them until it is told to stop."""

import asyncio
import logging
from contextlib import AsyncExitStack, aclosing

from telegram import Message
from telegram.ext import ApplicationBuilder

from bot.api.downloads import Downloads
from bot.api.polling import LOCK_SECONDS, Poller
from bot.api.profile import publish_profile
from bot.api.transport import Transport, check_token, make_bot, token_of
from bot.api.watch import TelegramWatch
from bot.api.webhook import webhook
from bot.breed_photos import BreedPhotos
from bot.breed_photos.commons import Fetcher
from bot.context import Context
from bot.inbox.dispatcher import Dispatcher
from bot.inbox.intake import Intake
from bot.inbox.queue import ClaimedUpdate, Inbox
from bot.inbox.replay import ReplayingCaller
from bot.limits.pacing import Pacer
from bot.limits.quota import Quota
from bot.migration import migrate
from bot.recognition import Recognition
from bot.served_labels import served_labels
from bot.storage import Storage, inbox_prefix
from core.jobs import JobQueue
from core.monitoring import monitoring
from core.new_labels import set_new_labels
from core.redis import connect, connect_for_jobs, disk_risk
from core.settings import Settings
from core.tasks import after, race, stop_signal

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 5
_LAST_SENDS_SECONDS = 2
_WAKE_INTERVAL_SECONDS = 0.5


async def serve(settings: Settings) -> None:
    """Runs until SIGTERM. Then it finishes the updates in hand, and the rest wait in Redis."""
    namespace, bot_id = settings.namespace, token_of(settings).partition(":")[0]
    prefix = inbox_prefix(namespace, bot_id)
    breed_photos = BreedPhotos.of(settings)
    set_new_labels(served_labels(settings))
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        durable = await enter(connect(settings.redis_url, namespace))
        volatile = await enter(connect_for_jobs(settings))
        inbox = await enter(aclosing(Inbox(durable, prefix)))
        storage = await enter(
            aclosing(Storage.open(durable, namespace, bot_id, settings.history_days))
        )
        pacer = await enter(aclosing(Pacer(volatile, prefix, enabled=settings.pacing)))
        quota = await enter(aclosing(Quota(volatile, prefix, settings.photos_per_hour)))
        jobs = await enter(aclosing(JobQueue(volatile, namespace)))

        transport, caller = Transport(settings.api_url), ReplayingCaller(pacer)
        await enter(transport)
        bot = make_bot(settings, transport, caller)
        await check_token(bot, settings)
        await migrate(durable, namespace, bot_id)
        application = ApplicationBuilder().bot(bot).updater(None).job_queue(None).build()
        in_memory = await disk_risk(volatile) is None
        photos = Recognition(jobs, Downloads(bot, transport), quota, inbox, in_memory=in_memory)

        def make_context(claimed: ClaimedUpdate, album: tuple[Message, ...]) -> Context:
            own_storage = storage.for_update(claimed.key)
            return Context(application, settings, own_storage, photos, breed_photos, album)

        async def backlogs() -> dict[str, tuple[int, float]]:
            return {"updates": await inbox.backlog(), "jobs": await jobs.backlog()}

        intake, watch = Intake(inbox, bot), TelegramWatch(bot, settings.webhook_url)
        stop = stack.enter_context(stop_signal())
        if settings.webhook_url:
            await enter(webhook(settings, settings.webhook_url, bot, intake))
        await enter(monitoring(settings, "bot", backlogs, inbox.fault, jobs.fault, watch.fault))
        log.info("Answering as @%s", bot.username)

        async def receive_then_drain() -> None:
            if not settings.webhook_url:
                lock = volatile.lock(f"{prefix}poller", LOCK_SECONDS, thread_local=False)
                await race(Poller(bot, transport, lock, intake).serve(), stop.wait())
            await after(stop, _DRAIN_SECONDS)
            await race(caller.close(), asyncio.sleep(_LAST_SENDS_SECONDS))

        async def publish_then_watch() -> None:
            await asyncio.gather(publish_profile(bot, durable, prefix), watch.serve())

        api, cache = settings.breed_photos_api, breed_photos.folder
        fetching = [Fetcher(api, cache, bot.link).serve()] if api and cache else []
        await race(
            *fetching,
            Dispatcher(inbox, application, make_context, quota).serve(stop),
            receive_then_drain(),
            jobs.listen(),
            *(stream.keep_claims() for stream in inbox.streams.values()),
            _wake_waiting_chats(inbox, jobs),
            storage.compaction.serve(),
            publish_then_watch(),
        )


async def _wake_waiting_chats(inbox: Inbox, jobs: JobQueue) -> None:
    """Resumes as many of the chats that wait for a worker as the job queue has places for."""
    while True:
        if places := await jobs.free_places():
            await inbox.wake(places)
        await asyncio.sleep(_WAKE_INTERVAL_SECONDS)
