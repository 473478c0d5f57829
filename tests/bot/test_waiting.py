"""Photos that wait for a worker, and floods, hold up nothing else."""

import asyncio
import threading

import pytest

from benchmarks.deployment import until
from bot import recognition
from bot.inbox import dispatcher
from bot.inbox.queue import QueueKind
from bot.limits.quota import GROUP_RATE
from core.redis import connect_for_jobs
from dogbot import worker
from sandbox import media
from tests.harness import dog, forget, pointed_at, running_bot, running_worker, unread


@pytest.fixture
def beagle(recognizer):
    return media.photo(recognizer.photo(dog("beagle")))


@pytest.fixture
def slow_worker(recognizer, monkeypatch):
    """It answers nothing until this event is set."""
    go_on, identify = threading.Event(), recognizer.identify
    monkeypatch.setattr(recognizer, "identify", lambda p: go_on.wait(60) and identify(p))
    yield go_on
    go_on.set()


async def test_with_no_worker_commands_overtake_and_photos_keep_their_order(
    sandbox, bot_settings, recognizer, beagle
):
    ann = sandbox.user()
    async with running_bot(sandbox, bot_settings):
        ann.send(beagle)
        ann.send("/top5")
        assert "Send me a photo" in (await ann.send("/help").answer()).text
        assert "What I keep" in (await ann.send("/privacy").answer()).text
        async with running_worker(bot_settings, recognizer):
            assert ["Top 5" in (await ann.chat.next()).text for _ in range(2)] == [False, True]


async def test_a_photo_that_comes_during_a_first_start_is_told_so_once_and_then_answered(
    sandbox, bot_settings, recognizer, beagle
):
    ann, loaded = sandbox.user(), threading.Event()
    announcing = asyncio.to_thread(asyncio.run, worker._announce_warm_up(bot_settings, loaded))
    async with running_bot(sandbox, bot_settings), asyncio.TaskGroup() as group:
        group.create_task(announcing)
        try:
            async with connect_for_jobs(bot_settings) as redis:
                while not await redis.exists(f"{bot_settings.namespace}:warming-up"):  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
            ann.send(beagle)
            assert "warming up" in (await ann.chat.next()).text
        finally:
            loaded.set()
        async with running_worker(bot_settings, recognizer):
            assert "Beagle" in (await ann.chat.next()).text


async def test_waiting_for_a_slow_worker_holds_no_slot(
    sandbox, bot_settings, recognizer, beagle, slow_worker, monkeypatch
):
    monkeypatch.setitem(dispatcher.SLOTS, QueueKind.CHATS, 2)
    monkeypatch.setattr(recognition, "WAIT_SECONDS", 600)
    async with running_worker(bot_settings, recognizer), running_bot(sandbox, bot_settings):
        sent = [sandbox.user().send(beagle.anew()) for _ in range(6)]
        await sandbox.until(lambda: sandbox.counts["download"] == 6, within=30)
        await sandbox.user().send("/help").answer(within=30)
        slow_worker.set()
        for message in sent:
            assert "Beagle" in (await message.answer()).text


async def test_a_slow_worker_gets_a_notice_and_then_an_apology_at_the_deadline(
    sandbox, bot_settings, recognizer, beagle, slow_worker, monkeypatch
):
    monkeypatch.setattr(recognition, "WAIT_SECONDS", 0)
    monkeypatch.setattr(dispatcher, "STILL_WAITING_SECONDS", 0)
    settings, ann = bot_settings.model_copy(update={"max_wait": 5}), sandbox.user()
    async with running_worker(settings, recognizer), running_bot(sandbox, settings):
        first, second = ann.send(beagle), ann.send(beagle.anew())
        await until(lambda: second.answers)
        slow_worker.set()
    assert ["Sorry" in answer.text for answer in first.answers] == [False, True]
    assert "longer than usual" in first.answers[0].text
    assert ["Sorry" in answer.text for answer in second.answers] == [True]


class TestWithPacing:
    @pytest.fixture
    def bot_settings(self, sandbox, settings):
        sandbox.switches.privacy_mode = False
        return pointed_at(sandbox, settings, pacing=True)

    async def test_a_flood_of_presses_gets_one_alert_and_forget_still_works(self, telegram):
        ann, bob = telegram.user(), telegram.user()
        group = telegram.group(ann)
        message = await ann.send("/help", chat=group).answer()
        toasts = []
        while not any(toasts):
            toasts.append((await bob.press(message, data="nothing")).text)
        assert len(toasts) > GROUP_RATE.burst
        assert "a lot at once" in toasts[-1]
        await forget(bob, group)
        assert await unread(group) == []
