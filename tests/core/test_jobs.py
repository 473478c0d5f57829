import asyncio
import random
from contextlib import aclosing, nullcontext

import pytest

from core import streams
from core.errors import ImageFault
from core.jobs import Job, JobConsumer, JobQueue, JobState
from core.redis import connect
from core.tasks import cancel
from core.verdict import Verdict

VERDICT = Verdict(model="first")
JOB = Job("update-1", "file-1")


@pytest.fixture
async def queue(settings):
    async with (
        connect(settings.jobs_redis_url, settings.namespace) as redis,
        aclosing(JobQueue(redis, settings.namespace)) as queue,
    ):
        yield queue


@pytest.fixture
async def background():
    tasks = []
    yield lambda coroutine: tasks.append(asyncio.create_task(coroutine)) or tasks[-1]
    await cancel(tasks)


async def alive(queue, background, model="first"):
    consumer = JobConsumer(queue, model)
    heartbeat = background(consumer.announce())
    while model not in (await queue.workers()).values():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return consumer, heartbeat


async def cached(queue, job):
    return await queue.recognise(job, fetch=None, seconds=0)


async def keys(queue):
    prefix = queue.script.prefix
    return {
        key.decode().removeprefix(prefix) for key in await queue.script.redis.keys(f"{prefix}*")
    }


@pytest.mark.parametrize("size", [0, 1, 2**20, 2**20 + 1, 3 * 2**20])
async def test_a_photo_submitted_twice_arrives_once_and_whole(queue, size):
    photo = random.Random(size).randbytes(size)
    assert await queue.submit(JOB, photo) is JobState.QUEUED
    assert await queue.submit(JOB, photo) is JobState.QUEUED
    [entry] = await JobConsumer(queue, "first").take(5)
    assert entry.photo == photo
    assert await queue.script.redis.ttl(f"{queue.script.prefix}photo:{JOB.id}") == -1


async def test_a_photo_whose_first_pieces_are_gone_is_not_queued(queue):
    assert await queue.script("submit", JOB.id, JOB.file, 10, 5, b"tail!") == b"full"
    assert await queue.backlog() == (0, 0)


@pytest.mark.parametrize("result", [VERDICT, ImageFault.DAMAGED])
async def test_an_answer_replaces_the_photo_and_serves_other_updates(queue, background, result):
    consumer, _ = await alive(queue, background)
    await queue.submit(JOB, b"photo")
    assert await queue.look_up(JOB) is JobState.QUEUED
    await consumer.answer(*await consumer.take(1), result)

    assert await cached(queue, Job("update-2", JOB.file)) == result
    assert not {key for key in await keys(queue) if key.startswith(("photo:", "job:"))}
    await queue.forget([JOB.file])
    assert await queue.look_up(JOB) is JobState.ABSENT
    assert not {key for key in await keys(queue) if key.startswith("result")}


async def test_results_outlast_their_worker_but_not_its_model(queue, background):
    consumer, heartbeat = await alive(queue, background)
    await queue.submit(JOB, b"photo")
    await consumer.answer(*await consumer.take(1), VERDICT)
    await cancel([heartbeat])
    assert await cached(queue, JOB) == VERDICT
    await alive(queue, background, "second model")
    assert await queue.look_up(JOB) is JobState.ABSENT


async def test_the_queue_is_bounded_in_count(queue):
    jobs = [Job(f"update-{n}", f"file-{n}") for n in range(600)]
    assert (await asyncio.gather(*(queue.submit(job, b"x") for job in jobs))).count(
        JobState.QUEUED
    ) == 512


async def test_the_queue_is_bounded_in_bytes_until_an_answer_makes_room(queue):
    photo = bytes(20 * 2**20)
    taken = [await queue.submit(Job(f"update-{n}", f"file-{n}"), photo) for n in range(7)]
    assert taken == [JobState.QUEUED] * 6 + [JobState.FULL]
    consumer = JobConsumer(queue, "first")
    for _ in range(6):
        await consumer.answer(*await consumer.take(1), VERDICT)
        assert await queue.script("look_up", "new", "new", len(photo)) == [0, b"absent"]


async def test_a_silent_holder_loses_its_work_and_its_say(queue, background, monkeypatch):
    monkeypatch.setattr(streams, "LEASE_SECONDS", 0)
    monkeypatch.setattr(streams, "HEARTBEAT_SECONDS", 0.05)
    first, second = JobConsumer(queue, "first"), JobConsumer(queue, "first")
    await queue.submit(JOB, b"photo")
    [held] = await first.take(1)

    # Until its own heartbeats have been steady, it cannot tell a death from an outage of Redis.
    assert await second.take(1) == []
    monkeypatch.setattr(streams, "_STEADY_MS", 500)
    monkeypatch.setattr(streams, "LEASE_SECONDS", 1)
    background(second.stream.keep_claims())
    while not (reclaimed := await second.take(1)):
        pass
    assert [(job.entry.name, job.entry.reclaimed) for job in reclaimed] == [(JOB.id, True)]

    background(first.stream.keep_claims())
    assert not await first.stream.holds(held.entry)
    await first.answer(held, VERDICT)
    assert await queue.script("look_up", JOB.id, JOB.file, 0) == [0, b"queued"]
    assert await second.stream.holds(reclaimed[0].entry)


async def test_a_job_whose_photo_is_gone_is_queued_again(queue, background):
    consumer, _ = await alive(queue, background)
    fetches = []

    def fetch():
        fetches.append(1)
        return nullcontext(b"photo")

    assert await queue.recognise(JOB, fetch, 0) is JobState.QUEUED
    await queue.script.redis.delete(f"{queue.script.prefix}photo:{JOB.id}")
    waiting = background(queue.recognise(JOB, fetch, 60))
    while not (jobs := await consumer.take(5)):
        pass
    await consumer.answer(jobs[0], VERDICT)
    assert (await waiting, len(fetches)) == (VERDICT, 2)


@pytest.mark.parametrize("taken", [False, True])
async def test_a_cancelled_job_leaves_no_photo_and_no_result(queue, background, taken):
    consumer, _ = await alive(queue, background)
    await queue.submit(JOB, b"photo")
    held = await consumer.take(1) if taken else []
    await queue.cancel([JOB])
    for job in held:
        await consumer.answer(job, VERDICT)
    assert await consumer.take(1) == []
    assert await queue.submit(JOB, b"photo") is JobState.CANCELLED
    assert not {key for key in await keys(queue) if key.startswith(("photo:", "result"))}
    assert await queue.backlog() == (0, 0)


async def test_a_batch_of_large_files_is_cut_short(queue):
    for number, megabytes in enumerate([10, 10, 10, 20, 1]):
        await queue.submit(Job(f"update-{number}", f"file-{number}"), bytes(megabytes * 2**20))
    consumer = JobConsumer(queue, "first")
    assert [len(await consumer.take(8)) for _ in range(3)] == [2, 1, 2]
