from contextlib import aclosing
from types import SimpleNamespace

import pytest

from bot.inbox.replay import RetryLater
from bot.limits import FLOOD, Limits
from core.redis import connect


@pytest.fixture
async def replicas(settings):
    settings = settings.model_copy(update={"photos_per_hour": 3})
    async with (
        connect(settings.jobs_redis_url, settings.namespace) as redis,
        aclosing(Limits(redis, f"{settings.namespace}:", settings)) as one,
        aclosing(Limits(redis, f"{settings.namespace}:", settings)) as other,
    ):
        yield one, other, redis


def turn(item, lane="1", waiting=1):
    return SimpleNamespace(id=str(item), lane=lane, waiting=waiting)


async def test_an_item_that_is_run_again_is_charged_once(replicas):
    one, other, _ = replicas
    charges = [await each.charge(turn(n), 1, 1, True) for n in range(5) for each in (one, other)]
    assert charges == [(True, False)] * 6 + [(False, True)] * 2 + [(False, False)] * 2


async def test_a_senders_quota_spans_chats_and_unasked_photos_have_their_own(replicas):
    limits, *_ = replicas
    assert await limits.charge(turn(1, "-5"), 1, 3, True) == (True, False)
    assert await limits.charge(turn(2, "-6"), 1, 1, True) == (False, True)
    assert await limits.charge(turn(3, "-6"), 2, 1, True) == (True, False)
    assert await limits.charge(turn(4, "-5"), 1, 1, False) == (True, False)


async def test_a_flood_is_told_at_once_and_not_again_at_the_quota(replicas):
    limits, *_ = replicas
    assert await limits.charge(turn(1, waiting=FLOOD + 1), 1, 3, True) == (True, True)
    assert await limits.charge(turn(2), 1, 1, True) == (False, False)


async def test_a_pause_holds_for_every_replica_and_for_that_chat_alone(replicas):
    one, other, _ = replicas
    await one.pause(1, 1000)
    await other.pace(2)
    with pytest.raises(RetryLater) as parked:
        await other.pace(1)
    assert 900 < parked.value.seconds <= 1000


async def test_a_groups_twenty_first_message_waits_for_the_minute_to_end(replicas, settings):
    limits, _, redis = replicas
    for _ in range(20):
        await limits.pace(-1)
        await redis.delete(f"{settings.namespace}:pace:-1")  # as if a second had passed
    with pytest.raises(RetryLater):
        await limits.pace(-1)


async def test_one_replica_polls_until_it_steps_down(replicas):
    one, other, _ = replicas
    assert [await one.lead(100), await other.lead(100), await one.lead(100)] == [True, False, True]
    await one.lead(0)
    assert await other.lead(100)
