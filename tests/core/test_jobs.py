import asyncio
import random
from contextlib import aclosing

import pytest

from core import streams
from core.errors import ImageFault
from core.jobs import Job, JobConsumer, JobQueue, JobState, photo_of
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
    taker = JobConsumer(queue, model)
    heartbeat = background(taker.announce())
    while model not in (await queue.workers()).values():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return taker, heartbeat


async def keys(queue):
    prefix = queue.script.prefix
    return {
        key.decode().removeprefix(prefix) for key in await queue.script.redis.keys(f"{prefix}*")
    }


@pytest.mark.parametrize("size", [0, 1, 2**20, 2**20 + 1, 3 * 2**20])
async def test_a_photo_submitted_twice_arrives_once_and_whole(queue, size):
    photo = random.Random(size).randbytes(size)
    assert await queue.submit(JOB, photo)
    assert await queue.submit(JOB, photo)
    [entry] = await JobConsumer(queue, "first").take(5)
    assert photo_of(entry) == photo
    assert await queue.script.redis.ttl(f"{queue.script.prefix}photo:{JOB.id}") == -1


async def test_a_photo_whose_first_pieces_are_gone_is_not_queued(queue):
    assert not await queue.script("submit", JOB.id, JOB.file, 10, 5, b"tail!")
    assert await queue.look_up([JOB]) == (False, [JobState.ABSENT])


@pytest.mark.parametrize("result", [VERDICT, ImageFault.DAMAGED])
async def test_an_answer_replaces_the_photo_and_serves_other_updates(queue, background, result):
    taker, _ = await alive(queue, background)
    await queue.submit(JOB, b"photo")
    assert await queue.look_up([JOB]) == (True, [JobState.QUEUED])
    await taker.answer(*await taker.take(1), result)

    assert await queue.look_up([Job("update-2", JOB.file)]) == (True, [result])
    assert not {key for key in await keys(queue) if key.startswith(("photo:", "job:"))}
    await queue.forget([JOB.file])
    assert await queue.look_up([JOB]) == (True, [JobState.ABSENT])
    assert not {key for key in await keys(queue) if key.startswith("result")}


async def test_results_outlast_their_worker_but_not_its_model(queue, background):
    taker, heartbeat = await alive(queue, background)
    await queue.submit(JOB, b"photo")
    await taker.answer(*await taker.take(1), VERDICT)
    await cancel([heartbeat])
    assert await queue.look_up([JOB]) == (False, [VERDICT])
    await alive(queue, background, "second model")
    assert await queue.look_up([JOB]) == (True, [JobState.ABSENT])


async def test_the_queue_is_bounded_in_count(queue):
    jobs = [Job(f"update-{n}", f"file-{n}") for n in range(600)]
    assert sum(await asyncio.gather(*(queue.submit(job, b"x") for job in jobs))) == 512


async def test_the_queue_is_bounded_in_bytes_until_an_answer_makes_room(queue):
    photo = bytes(20 * 2**20)
    taken = [await queue.submit(Job(f"update-{n}", f"file-{n}"), photo) for n in range(7)]
    assert taken == [True] * 6 + [False]
    taker = JobConsumer(queue, "first")
    for _ in range(6):
        await taker.answer(*await taker.take(1), VERDICT)
        assert await queue.has_room(len(photo))


async def test_a_silent_holder_loses_its_work_and_its_say(queue, background, monkeypatch):
    monkeypatch.setattr(streams, "LEASE_SECONDS", 0)
    monkeypatch.setattr(streams, "HEARTBEAT_SECONDS", 0.05)
    first, second = JobConsumer(queue, "first"), JobConsumer(queue, "first")
    await queue.submit(JOB, b"photo")
    [held] = await first.take(1)

    # Until its own heartbeats have been steady, it cannot tell a death from an outage of Redis.
    assert await second.take(1, wait=False) == []
    monkeypatch.setattr(streams, "_STEADY_MS", 500)
    monkeypatch.setattr(streams, "LEASE_SECONDS", 1)
    background(second.stream.keep_claims())
    while not (reclaimed := await second.take(1)):
        pass
    assert [(entry.name, entry.reclaimed) for entry in reclaimed] == [(JOB.id, True)]

    background(first.stream.keep_claims())
    assert not await first.stream.holds(held)
    await first.answer(held, VERDICT)
    assert (await queue.look_up([JOB]))[1] == [JobState.QUEUED]
    assert await second.stream.holds(reclaimed[0])
