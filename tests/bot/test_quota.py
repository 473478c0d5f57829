from contextlib import aclosing
from types import SimpleNamespace

import pytest

from bot.limits.quota import FLOOD_SIZE, Quota, Rate
from core.redis import connect


@pytest.fixture
async def replicas(settings):
    async with (
        connect(settings.jobs_redis_url, settings.namespace) as redis,
        aclosing(Quota(redis, f"{settings.namespace}:", 3)) as one,
        aclosing(Quota(redis, f"{settings.namespace}:", 3)) as other,
    ):
        yield one, other, redis


def claimed(item, queue="1", waiting=1):
    return SimpleNamespace(id=str(item), queue=queue, waiting=waiting)


async def test_an_item_that_is_run_again_is_charged_once(replicas):
    one, other, _ = replicas
    charges = [
        await each.charge_photos(claimed(n), 1, 1, asked=True)
        for n in range(5)
        for each in (one, other)
    ]
    assert charges == [(True, False)] * 6 + [(False, True)] * 2 + [(False, False)] * 2


async def test_a_senders_quota_spans_chats_and_unasked_photos_have_their_own(replicas):
    quota, *_ = replicas
    assert await quota.charge_photos(claimed(1, "-5"), 1, 3, asked=True) == (True, False)
    assert await quota.charge_photos(claimed(2, "-6"), 1, 1, asked=True) == (False, True)
    assert await quota.charge_photos(claimed(3, "-6"), 2, 1, asked=True) == (True, False)
    assert await quota.charge_photos(claimed(4, "-5"), 1, 1, asked=False) == (True, False)


async def test_a_flood_is_told_at_once_and_not_again_at_the_quota(replicas):
    quota, *_ = replicas
    assert await quota.charge_photos(claimed(1, waiting=FLOOD_SIZE + 1), 1, 3, asked=True) == (
        True,
        True,
    )
    assert await quota.charge_photos(claimed(2), 1, 1, asked=True) == (False, False)


RATE = Rate(burst=3, interval_ms=10_000)


async def test_updates_past_a_burst_are_refused_and_the_first_is_told(replicas):
    one, other, _ = replicas
    charges = [await (one, other)[n % 2].charge_update("b", str(n), 0, RATE) for n in range(5)]
    assert charges == [(True, False)] * 3 + [(False, True), (False, False)]
    assert await one.charge_update("another", "5", 0, RATE) == (True, False)
    assert await one.charge_update("b", "6", 10, RATE) == (True, False)
    assert await one.charge_update("b", "7", 10, RATE) == (False, False)


async def test_a_backlog_that_was_sent_slowly_is_no_flood(replicas):
    quota, *_ = replicas
    charges = [await quota.charge_update("b", str(n), 10 * n, RATE) for n in range(20)]
    assert charges == [(True, False)] * 20
