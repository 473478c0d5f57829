"""The GPU's pipeline, with torch on the CPU as its device."""

import asyncio
from contextlib import aclosing

import psutil
import pytest
from pydantic import SecretStr

from core.errors import ImageFault, SetupError, TransientError
from core.jobs import Job, JobQueue
from core.redis import connect
from inference import loading
from inference.assembly import assemble, read_chosen_model
from inference.batches import in_batches
from inference.pool.recognizer import CascadePool
from inference.runtimes import Engine
from tests.harness import plain_photo, running_worker
from tests.inference.test_worker import results


@pytest.fixture(scope="module")
def parts(on_cpu):
    changes = {"model": "densenet", "precision": "full", "token": SecretStr("1:secret")}
    settings = on_cpu.model_copy(update=changes)
    model = read_chosen_model(settings)
    runtimes = loading.load_runtimes(model, settings)
    return assemble(model, runtimes, settings), runtimes, settings


@pytest.fixture
def pool_of(parts):
    cascade, runtimes, settings = parts

    def pool_of(size, model_id=cascade.model_id, runtimes=runtimes):
        return CascadePool(model_id, runtimes, settings, size)

    return pool_of


def processes():
    alive = (p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE)
    return {each for each in alive if "inference.pool.process" in each.cmdline()}


def answer(verdict):
    return [(s.kind, s.box, s.sure, s.breeds[0].id) for s in verdict.subjects]


def test_each_photo_gets_the_answer_that_one_process_gives(parts, pool_of, test_photos):
    chosen = test_photos("pets", 8) + test_photos("people", 3) + test_photos("others", 2)
    photos = [photo.path.read_bytes() for photo in chosen]
    pool = pool_of(3)
    pool.batch_size = 2
    fault, *verdicts = in_batches(pool.identify, [b"", *photos], pool)
    assert fault is ImageFault.NOT_AN_IMAGE
    assert list(map(answer, verdicts)) == list(map(answer, parts[0].identify(photos)))


def test_a_gpu_gets_a_pool_whose_processes_are_started_with_it(parts, monkeypatch):
    monkeypatch.setattr(loading, "choose_engine", lambda _: Engine.CUDA_FULL)
    cascade, _, settings = parts
    others = processes()
    pool = loading.load_recognizer(settings)
    assert len(processes() - others) == pool.batches_at_once > 1
    assert pool.identify([plain_photo()]) == cascade.identify([plain_photo()])


def test_a_lone_photo_starts_one_process_which_has_no_torch_and_no_token(pool_of):
    pool, others = pool_of(3), processes()
    for _ in range(3):
        pool.identify([plain_photo()])
    [process] = processes() - others
    assert not any("libtorch" in each.path for each in process.memory_maps())
    assert not any("1:secret" in value for value in process.environ().values())
    del pool
    assert not process.is_running()


def test_a_process_that_dies_fails_its_batch_alone_and_is_replaced(parts, pool_of):
    others, deaths = processes(), [1]

    def killing(runtime):
        def run(pictures):
            if deaths and deaths.pop():
                (processes() - others).pop().kill()
            return runtime(pictures)

        return run

    pool = pool_of(1, runtimes={name: killing(run) for name, run in parts[1].items()})
    with pytest.raises(TransientError, match="killed"):
        pool.identify([plain_photo()])
    assert pool.identify([plain_photo()]) == parts[0].identify([plain_photo()])


def test_a_backbone_that_fails_leaves_the_pool_usable(parts, pool_of):
    faults = [MemoryError()]

    def failing(runtime):
        def run(pictures):
            if faults:
                raise faults.pop()
            return runtime(pictures)

        return run

    pool = pool_of(1, runtimes={name: failing(run) for name, run in parts[1].items()})
    with pytest.raises(MemoryError):
        pool.identify([plain_photo()])
    assert pool.identify([plain_photo()]) == parts[0].identify([plain_photo()])


async def test_a_worker_answers_through_the_pool(parts, pool_of, settings):
    pool = pool_of(2)
    await asyncio.to_thread(pool.start)
    photos = [plain_photo((40 * n, 90, 90)) for n in range(5)]
    async with (
        connect(settings.jobs_redis_url, settings.namespace) as redis,
        aclosing(JobQueue(redis, settings.namespace)) as queue,
    ):
        for number, photo in enumerate(photos):
            await queue.submit(Job(str(number), str(number)), photo)
        async with running_worker(settings, pool):
            answers = await results(queue, [Job(str(n), str(n)) for n in range(len(photos))])
    assert list(map(answer, answers)) == list(map(answer, parts[0].identify(photos)))


def test_a_process_that_finds_another_model_answers_nothing(pool_of):
    with pytest.raises(SetupError, match="changed"):
        pool_of(1, model_id="the one at the start").identify([plain_photo()])
