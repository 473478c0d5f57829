import asyncio
import subprocess
import sys
import threading
import time
from contextlib import aclosing
from dataclasses import replace

import pytest

from core.jobs import MAX_ATTEMPTS, Job, JobConsumer, JobQueue, JobState
from core.redis import connect
from core.verdict import Verdict
from inference.worker import serve
from tests.harness import running_worker


class Echo:
    """Names each photo's bytes as the verdict's model, and fails on request."""

    model_id = "echo"
    batch_size, batches_at_once = 4, 1

    def __init__(self):
        self.batches = []
        self.broken = False
        self.may_go = threading.Event()
        self.may_go.set()

    def identify(self, photos, top=5):
        self.batches.append(list(photos))
        self.may_go.wait(60)
        if self.broken or b"bad" in photos:
            raise RuntimeError("the model failed")
        return [Verdict(model=photo.decode(errors="replace")) for photo in photos]


@pytest.fixture
async def queue(settings):
    redis = connect(settings.jobs_redis_url, settings.namespace)
    async with redis as client, aclosing(JobQueue(client, settings.namespace)) as queue:
        yield queue


async def submit(queue, *names):
    jobs = [Job(name, name) for name in names]
    for job in jobs:
        await queue.submit(job, job.id.encode())
    return jobs


async def results(queue, jobs):
    async def result(job):
        waiting = JobState.QUEUED, JobState.NO_WORKER
        while (state := await queue.look_up(job)) in waiting:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return state if isinstance(state, JobState) else Verdict.model_validate_json(state)

    async with asyncio.timeout(60):
        return [await result(job) for job in jobs]


async def test_what_is_waiting_is_batched_and_a_lone_photo_goes_alone(settings, queue):
    echo = Echo()
    jobs = await submit(queue, *"abcdef")
    async with running_worker(settings, echo):
        assert [verdict.model for verdict in await results(queue, jobs)] == list("abcdef")
        await results(queue, await submit(queue, "g"))
    assert [len(batch) for batch in echo.batches] == [4, 2, 1]


async def test_what_is_waiting_is_shared_among_the_free_threads(settings, queue):
    echo = Echo()
    echo.batches_at_once = 3
    echo.may_go.clear()
    jobs = await submit(queue, *"abcdef")
    async with running_worker(settings, echo), asyncio.timeout(60):
        while len(echo.batches) < 3:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        echo.may_go.set()
        assert [verdict.model for verdict in await results(queue, jobs)] == list("abcdef")
    assert [len(batch) for batch in echo.batches] == [2, 2, 2]


async def test_a_slow_photo_holds_up_no_other(settings, queue):
    echo, may_finish = Echo(), threading.Event()
    echo.batch_size, echo.batches_at_once = 1, 2
    identify = echo.identify
    echo.identify = lambda photos: (photos != [b"slow"] or may_finish.wait(60)) and identify(photos)
    slow, *quick = await submit(queue, "slow", *"abc")
    async with running_worker(settings, echo):
        await results(queue, quick)
        assert await queue.look_up(slow) is JobState.QUEUED
        may_finish.set()
        assert await results(queue, [slow]) == [Verdict(model="slow")]


async def test_a_dead_workers_photo_is_tried_with_nothing_else_under_way(
    settings, queue, monkeypatch
):
    take, log = JobConsumer.take, []

    async def one_by_one(self, count):
        return [
            replace(job, entry=replace(job.entry, reclaimed=job.photo == b"suspect"))
            for job in await take(self, 1)
        ]

    def identify(photos):
        log.append(photos[0])
        time.sleep(0.1)
        log.append(photos[0])
        return [Verdict(model="echo")]

    monkeypatch.setattr(JobConsumer, "take", one_by_one)
    echo = Echo()
    echo.batches_at_once, echo.identify = 3, identify
    jobs = await submit(queue, "a", "suspect", "b")
    async with running_worker(settings, echo):
        await results(queue, jobs)
    assert log == [b"a", b"a", b"suspect", b"suspect", b"b", b"b"]


HANG_BESIDE_QUICK_WORK = """
import threading, time
from inference.watchdog import Watchdog
watchdog = Watchdog(1)
def work(seconds):
    with watchdog.watching():
        time.sleep(seconds)
for _ in range(30):
    work(0.05)
print("no alarm", flush=True)
threading.Thread(target=work, args=[0.2]).start()
threading.Thread(target=work, args=[60]).start()
for _ in range(500):
    work(0.05)
print("never stopped")
"""


def test_a_thread_that_hangs_ends_the_process_while_others_go_on():
    command = [sys.executable, "-c", HANG_BESIDE_QUICK_WORK]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "no alarm\n")


async def test_a_photo_that_raises_fails_alone_and_leaves_a_record(settings, queue):
    echo = Echo()
    jobs = await submit(queue, "a", "bad", "c")
    async with running_worker(settings, echo):
        assert await results(queue, jobs) == [
            Verdict(model="a"),
            JobState.GIVEN_UP,
            Verdict(model="c"),
        ]
    assert sum(b"bad" in batch for batch in echo.batches) == MAX_ATTEMPTS
    [record] = await queue.given_up()
    assert (record.job, record.size, record.model) == ("bad", 3, "echo")
    assert await queue.submit(jobs[1], b"bad") is JobState.GIVEN_UP
    assert await queue.backlog() == (0, 0)


async def test_a_broken_model_ends_the_worker_and_blames_no_photo(settings, queue):
    echo = Echo()
    echo.broken = True
    await submit(queue, "a")
    with pytest.raises(RuntimeError, match="the model failed"):
        await serve(settings, echo)
    assert await queue.script("look_up", "a", "a", 0) == [0, b"queued"]
