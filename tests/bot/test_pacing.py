import asyncio
import random
from contextlib import AsyncExitStack, aclosing

import pytest

from bot.limits.pacing import ChatBusyError, Pacer
from core.redis import connect
from sandbox import Switches
from sandbox.limits import SendLimits


@pytest.fixture
async def replicas(settings):
    async with (
        connect(settings.jobs_redis_url, settings.namespace) as redis,
        aclosing(Pacer(redis, f"{settings.namespace}:", enabled=True)) as one,
        aclosing(Pacer(redis, f"{settings.namespace}:", enabled=True)) as other,
    ):
        yield one, other, redis


async def send(pacer, chat):
    async with pacer.sending(chat):
        pass


async def test_a_pause_holds_for_every_replica_and_for_that_chat_alone(replicas):
    one, other, _ = replicas
    await one.pause(1, 1000)
    await send(other, 2)
    with pytest.raises(ChatBusyError) as busy:
        await send(other, 1)
    assert 900 < busy.value.seconds <= 1000


async def test_a_groups_twenty_first_message_waits_for_the_minute_to_end(replicas, settings):
    pacer, _, redis = replicas
    for _ in range(20):
        await send(pacer, -1)
        await redis.delete(f"{settings.namespace}:window:chat:-1")  # as if seconds had passed
    with pytest.raises(ChatBusyError):
        await send(pacer, -1)


async def test_messages_that_are_still_on_their_way_count(replicas):
    one, other, _ = replicas
    async with AsyncExitStack() as unsent:
        for _ in range(3):
            await unsent.enter_async_context(one.sending(1))
        with pytest.raises(ChatBusyError):
            await send(other, 1)


async def test_sends_that_go_out_late_and_in_bunches_stay_within_telegrams_limits(replicas):
    telegram, rng = SendLimits(Switches(send_limits=True)), random.Random(0)

    async def send_late(pacer, chat, lateness):
        while True:
            try:
                async with pacer.sending(chat):
                    await asyncio.sleep(lateness)
                    return telegram.spend(chat)  # raises a 429
            except ChatBusyError as busy:
                await asyncio.sleep(busy.seconds)

    await asyncio.gather(
        *(send_late(replicas[n % 2], 1 + n % 20, rng.choice([0, 0.9])) for n in range(90))
    )
