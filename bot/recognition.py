"""From a file in Telegram to its outcome: by the cache, or by download, queue and worker."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack, ExitStack, suppress

from telegram.constants import ChatAction
from telegram.error import TelegramError

from bot.api.downloads import SMALL, DownloadError, Downloads
from bot.context import Failure, Notice, PhotoFile, PhotoOutcome
from bot.inbox.replay import Attempt, OverQuota, RetryLater, TelegramUnavailable, WorkerUnavailable
from bot.limits import Limits
from core.errors import BadImageError
from core.jobs import Job, JobQueue, JobResult, JobState
from core.monitoring import OUTCOMES, STAGE_SECONDS

DOWNLOAD_ATTEMPTS = 5
_DOWNLOADS_AT_ONCE = 5
_LOOK_AGAIN_SECONDS = 1
_TYPING_AFTER_SECONDS = 1


class Recognition:
    """The `Photos` of one run."""

    def __init__(self, run: Attempt, jobs: JobQueue, downloads: Downloads, limits: Limits) -> None:
        self._run = run
        self._jobs = jobs
        self._downloads = downloads
        self._limits = limits
        self._outcomes: dict[str, PhotoOutcome] = {}
        self._latest: dict[str, bytes] = {}
        self._lent = AsyncExitStack()

    async def identify(
        self, files: Sequence[PhotoFile], *, asked: bool = True
    ) -> list[PhotoOutcome]:
        if not files:
            return []
        self._run.asked = asked
        await self._charge(len(files))
        typing = asyncio.create_task(self._show_typing())
        try:
            with STAGE_SECONDS.labels("recognition").time():
                await self._resolve({self._job(file): file for file in files})
        finally:
            typing.cancel()
        return [self._outcomes[file.unique_id] for file in files]

    async def download(self, file: PhotoFile) -> bytes | None:
        if file.unique_id in self._latest:
            return self._latest[file.unique_id]
        try:
            return await self._lent.enter_async_context(self._downloads.fetched(file))
        except (BadImageError, DownloadError, RetryLater):
            return None

    async def forget(self, unique_ids: Iterable[str]) -> None:
        await self._jobs.forget(unique_ids)

    async def aclose(self) -> None:
        self._latest.clear()
        await self._lent.aclose()

    def _job(self, file: PhotoFile) -> Job:
        return Job(f"{self._run.turn.id}-{file.unique_id}", file.unique_id)

    async def _charge(self, photos: int) -> None:
        run = self._run
        sender = run.update.effective_sender
        if run.update.callback_query or run.turn.is_aside or sender is None:
            return  # a button's photo was charged when it was sent, and so was one set aside
        allowed, tell = await self._limits.charge(run.turn, sender.id, photos, run.asked)
        if tell or (run.update.guest_message and not allowed):  # each guest has a placeholder
            await run.notify(Notice.SLOW_DOWN)
        if not allowed:
            raise OverQuota

    async def _resolve(self, files: dict[Job, PhotoFile]) -> None:
        """Jobs can vanish with their server, so each round asks anew what is to be done."""
        while jobs := self._unsettled(files):
            with ExitStack() as watches:
                wake_ups = {job: watches.enter_context(self._jobs.watching(job)) for job in jobs}
                worker_alive, states = await self._jobs.look_up(jobs)
                for job, state in zip(jobs, states, strict=True):
                    self._note(job, state)
                if not worker_alive and self._unsettled(jobs):
                    raise WorkerUnavailable
                absent = [j for j, s in zip(jobs, states, strict=True) if s is JobState.ABSENT]
                await self._submit_all({job: files[job] for job in absent})
                if awaited := [wake_ups[job] for job in self._unsettled(jobs)]:
                    await asyncio.wait(awaited, timeout=_LOOK_AGAIN_SECONDS)
                for job, wake_up in wake_ups.items():
                    if wake_up.done():
                        self._note(job, wake_up.result())

    def _unsettled(self, jobs: Iterable[Job]) -> list[Job]:
        return [job for job in jobs if job.file not in self._outcomes]

    def _note(self, job: Job, state: JobResult | JobState) -> None:
        if state is JobState.GIVEN_UP:
            self._outcomes[job.file] = Failure.GAVE_UP
        elif not isinstance(state, JobState):
            self._outcomes[job.file] = state

    async def _submit_all(self, files: dict[Job, PhotoFile]) -> None:
        pending = iter(files.items())

        async def submit_in_turn() -> None:
            for job, file in pending:
                await self._submit(job, file)

        # What can be queued is, even if one file must wait: the next run finds it answered.
        helpers = (submit_in_turn() for _ in range(min(len(files), _DOWNLOADS_AT_ONCE)))
        for error in filter(None, await asyncio.gather(*helpers, return_exceptions=True)):
            raise error

    async def _submit(self, job: Job, file: PhotoFile) -> None:
        try:
            async with self._downloads.fetched(file) as photo:
                self._latest = {file.unique_id: photo} if len(photo) < SMALL / 2 else {}
                while not await self._jobs.submit(job, photo):
                    await self._wait_for_room(len(photo))
        except BadImageError as error:
            self._outcomes[job.file] = error.fault
        except DownloadError as error:
            if not error.final and self._run.turn.failures + 1 < DOWNLOAD_ATTEMPTS:
                raise TelegramUnavailable from None
            OUTCOMES.labels("download_failed").inc()
            self._outcomes[job.file] = Failure.DOWNLOAD

    async def _wait_for_room(self, size: int) -> None:
        while not await self._jobs.has_room(size):
            if not await self._jobs.workers():
                raise WorkerUnavailable
            await asyncio.sleep(0.1)

    async def _show_typing(self) -> None:
        """Only for a fresh, lone request: under a backlog it would double the calls."""
        run, message = self._run, self._run.update.message
        if (
            message
            and run.asked
            and run.turn.age < 2
            and run.turn.waiting == len(run.context.album)
        ):
            await asyncio.sleep(_TYPING_AFTER_SECONDS)
            with suppress(TelegramError):
                await message.reply_chat_action(ChatAction.TYPING)
