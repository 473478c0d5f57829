"""From a file in Telegram to its outcome: by the cache, or by download, queue and worker."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial

from telegram.constants import ChatAction
from telegram.error import TelegramError

from bot.api.downloads import SMALL_BYTES, DownloadDelayedError, DownloadError, Downloads
from bot.context import Drawing, Failure, Notice, PhotoFile, PhotoOutcome
from bot.inbox.queue import Inbox, Json
from bot.inbox.redaction import files_in
from bot.inbox.replay import (
    Attempt,
    OverQuota,
    RetryLater,
    TelegramUnavailable,
    WorkerUnavailable,
    current_attempt,
)
from bot.limits.quota import Quota
from bot.storage.history import ForgottenError
from core.errors import BadImageError, ImageFault
from core.images import is_small_jpeg
from core.jobs import Job, JobQueue, JobState
from core.monitoring import OUTCOMES, STAGE_SECONDS
from core.redis import RedisUnavailableError
from core.verdict import Verdict

log = logging.getLogger(__name__)

DOWNLOAD_ATTEMPTS = 5
# How long a handler waits in memory for a worker. After that its update waits in Redis.
WAIT_SECONDS = 10
_TYPING_AFTER_SECONDS = 1
_KEPT_DOWNLOADS_BYTES = 4 * SMALL_BYTES


class Recognition:
    """The handlers' `Photos`. Each call belongs to the current attempt, and may interrupt it."""

    def __init__(
        self, jobs: JobQueue, downloads: Downloads, quota: Quota, inbox: Inbox, *, in_memory: bool
    ) -> None:
        self._jobs = jobs
        self._downloads = downloads
        self._quota = quota
        self._inbox = inbox
        self._drawing_thread = ThreadPoolExecutor(1, "drawing")
        self._kept_bytes = 0
        self.in_memory = in_memory

    async def identify(self, files: Sequence[PhotoFile]) -> list[PhotoOutcome]:
        if not files:
            return []
        attempt, distinct = current_attempt.get(), {file.unique_id: file for file in files}
        await self._charge(attempt, len(files))
        typing = asyncio.create_task(_show_typing(attempt))
        try:
            with STAGE_SECONDS.labels("recognition").time():
                # What can be queued is, even if one file must wait: a replay finds it answered.
                each = (self._identify(attempt, file) for file in distinct.values())
                outcomes = await asyncio.gather(*each, return_exceptions=True)
        finally:
            typing.cancel()
            attempt.slot.hold()
        by_file = {}
        for unique_id, outcome in zip(distinct, outcomes, strict=True):
            if isinstance(outcome, BaseException):
                raise outcome
            by_file[unique_id] = outcome
        return [by_file[file.unique_id] for file in files]

    async def _charge(self, attempt: Attempt, photos: int) -> None:
        claimed, sender = attempt.claimed, attempt.update.effective_sender
        if claimed.is_deferred or sender is None:
            return  # it was charged before it was deferred
        try:
            allowed, tell = await self._quota.charge_photos(
                claimed, sender.id, photos, asked=attempt.context.asked
            )
        except RedisUnavailableError:
            raise WorkerUnavailable from None
        if tell or (attempt.update.guest_message and not allowed):  # each guest has a placeholder
            await attempt.notify(Notice.SLOW_DOWN)
        if not allowed:
            raise OverQuota

    async def _identify(self, attempt: Attempt, file: PhotoFile) -> PhotoOutcome:
        outcome = await self._recognise(attempt, file)
        if file.thumbnail and (isinstance(outcome, ImageFault) or outcome is Failure.NO_SPACE):
            small = await self._recognise(attempt, file.thumbnail)
            # If it shows nothing, what is wrong with the file is the more useful thing to say.
            if isinstance(small, Verdict) and (small.subjects or small.not_a_dog):
                return small
        return outcome

    async def _recognise(self, attempt: Attempt, file: PhotoFile) -> PhotoOutcome:
        job, fetch = _job(attempt, file), partial(self._fetched, attempt, file)
        try:
            result = await self._jobs.recognise(job, fetch, WAIT_SECONDS, attempt.slot.release)
        except BadImageError as error:
            return error.fault
        except DownloadDelayedError as delay:
            raise RetryLater(delay.seconds) from None
        except DownloadError as error:
            if not error.final and attempt.claimed.failures + 1 < DOWNLOAD_ATTEMPTS:
                raise TelegramUnavailable from None
            OUTCOMES.labels("download_failed").inc()
            return Failure.DOWNLOAD
        match result:
            case JobState.GIVEN_UP:
                return Failure.GAVE_UP
            case JobState.TOO_LARGE:
                log.error("The jobs Redis's maxmemory is too small for a file. Allow it 300 MB")
                return Failure.NO_SPACE
            case JobState.CANCELLED:
                raise ForgottenError
            case JobState():
                raise WorkerUnavailable
        return result

    @asynccontextmanager
    async def _fetched(self, attempt: Attempt, file: PhotoFile) -> AsyncIterator[bytes]:
        """The file's bytes. Within a small budget they are kept, to spare a card its download."""
        if file.unique_id in attempt.downloaded:
            yield attempt.downloaded[file.unique_id]
            return
        async with self._downloads.fetched(file) as photo:
            if len(photo) <= min(SMALL_BYTES, _KEPT_DOWNLOADS_BYTES - self._kept_bytes):
                attempt.downloaded[file.unique_id] = photo
                self._count_kept(len(photo))
                attempt.cleanup.callback(self._count_kept, -len(photo))
            yield photo

    def _count_kept(self, size: int) -> None:
        self._kept_bytes += size

    async def draw_on(self, file: PhotoFile, draw: Drawing) -> bytes | None:
        attempt, loop = current_attempt.get(), asyncio.get_running_loop()
        job, fetch = _job(attempt, file), partial(self._fetched, attempt, file)
        with suppress(BadImageError, DownloadError, DownloadDelayedError):
            if job.size <= SMALL_BYTES:
                async with fetch() as photo:
                    if is_small_jpeg(photo):
                        return await loop.run_in_executor(self._drawing_thread, draw, photo)
                del photo
            # Any other file could take a gigabyte to decode, which only a worker has.
            preview = await self._jobs.preview(job, fetch, WAIT_SECONDS, attempt.slot.release)
            attempt.slot.hold()
            if preview:
                return await loop.run_in_executor(self._drawing_thread, draw, preview)
        return await self.draw_on(file.thumbnail, draw) if file.thumbnail else None

    async def draw(self, draw: Callable[[], bytes | None]) -> bytes | None:
        return await asyncio.get_running_loop().run_in_executor(self._drawing_thread, draw)

    async def is_warming_up(self) -> bool:
        return await self._jobs.is_warming_up()

    async def cancel(self) -> None:
        claimed = current_attempt.get().claimed
        await self._jobs.cancel(_jobs_of(claimed.id, claimed.updates()))

    async def forget(self, person: int) -> None:
        erased = await self._inbox.erase_before(current_attempt.get().claimed, person)
        jobs = [job for item, updates in erased.items() for job in _jobs_of(item, updates)]
        await self._jobs.cancel(jobs)

    async def forget_verdicts(self, unique_ids: Iterable[str]) -> None:
        await self._jobs.forget(unique_ids)


def _job(attempt: Attempt, file: PhotoFile) -> Job:
    return Job(f"{attempt.claimed.id}-{file.unique_id}", file.unique_id, file.size or 0)


def _jobs_of(item: str, updates: list[Json]) -> list[Job]:
    """Every job that these updates can have given rise to."""
    return [Job(f"{item}-{unique_id}", unique_id) for unique_id in set(files_in(updates))]


async def _show_typing(attempt: Attempt) -> None:
    """Shows that the bot is typing, for a fresh, lone request. A backlog would double the calls."""
    message, claimed, context = attempt.update.message, attempt.claimed, attempt.context
    if message and context.asked and claimed.age < 2 and claimed.waiting == len(context.album):
        await asyncio.sleep(_TYPING_AFTER_SECONDS)
        with suppress(TelegramError):
            await message.reply_chat_action(ChatAction.TYPING)
