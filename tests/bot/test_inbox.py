import asyncio
import uuid
from collections import defaultdict
from contextlib import aclosing, asynccontextmanager

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.inbox.intake import incoming_update
from bot.inbox.queue import Inbox, QueueKind
from bot.storage.compaction import Compaction
from core.redis import connect


@asynccontextmanager
async def fresh_inbox(url):
    prefix = f"{uuid.uuid4().hex}:"
    async with connect(url, "inbox") as redis, aclosing(Inbox(redis, prefix)) as inbox:
        yield inbox, redis, prefix


def incoming(update_id, chat=1, **fields):
    return incoming_update({"update_id": update_id, "message": {"chat": {"id": chat}, **fields}})


def ids(claimed):
    return sorted(update["update_id"] for update in claimed.updates())


async def claim_next(inbox):
    async with asyncio.timeout(60):
        while not (batch := await inbox.claim(QueueKind.CHATS, 1)):
            pass
    return batch[0]


@settings(max_examples=25)
@given(
    deliveries=st.lists(st.integers(0, 15), max_size=30),
    retries=st.lists(st.booleans(), max_size=20),
    slots=st.integers(1, 5),
)
def test_each_update_is_handled_once_in_its_chats_order(redis_servers, deliveries, retries, slots):
    expected = defaultdict(list)
    for number in dict.fromkeys(deliveries):
        expected[str(number % 3)].append(number)

    async def scenario():
        handled, choices = defaultdict(list), iter(retries)
        async with fresh_inbox(redis_servers.jobs.url) as (inbox, redis, prefix):
            await inbox.add(incoming(number, number % 3) for number in deliveries)
            while (await inbox.backlog())[0]:
                batch = await inbox.claim(QueueKind.CHATS, slots)
                assert len({claimed.queue for claimed in batch}) == len(batch)
                for claimed in reversed(batch):
                    if next(choices, False):
                        await claimed.retry_later(0)
                    else:
                        handled[claimed.queue] += ids(claimed)
                        await claimed.finish()
            left = {key.decode().split(":")[1] for key in await redis.keys(f"{prefix}*")}
        assert handled == expected
        assert left <= {"seen", "chats"}

    asyncio.run(scenario())


async def test_queues_are_served_in_rotation(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, *_):
        await inbox.add([*(incoming(n, chat=1) for n in range(20)), incoming(20, chat=2)])
        await (await claim_next(inbox)).finish()
        assert ids(await claim_next(inbox)) == [20]


async def test_an_id_that_comes_round_again_is_a_new_update(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, *_):
        await inbox.add([incoming(7, date=1), incoming(7, date=1), incoming(7, date=2)])
        assert (await inbox.backlog())[0] == 2


async def test_an_album_is_one_item_and_a_latecomer_another(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, *_):
        await inbox.add([incoming(1, media_group_id="a"), incoming(2)])
        await inbox.add([incoming(3, media_group_id="a")])
        album = await claim_next(inbox)
        await inbox.add([incoming(4, media_group_id="a")])
        await album.finish()
        between = await claim_next(inbox)
        await between.finish()
        assert [ids(album), ids(between), ids(await claim_next(inbox))] == [[1, 3], [2], [4]]


async def test_a_full_album_does_not_wait_for_more(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, *_):
        await inbox.add(incoming(n, media_group_id="a") for n in range(10))
        assert [ids(claimed) for claimed in await inbox.claim(QueueKind.CHATS, 5)] == [
            list(range(10))
        ]


async def test_an_expired_update_does_not_block_its_queue(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, redis, prefix):
        await inbox.add([incoming(1), incoming(2)])
        [first] = await redis.keys(f"{prefix}item:1-*")
        assert await redis.ttl(first) > 0
        await redis.delete(first)
        assert ids(await claim_next(inbox)) == [2]
        assert (await inbox.backlog())[0] == 1


async def test_handled_updates_leave_the_disk_when_it_is_compacted(own_redis, tmp_path):
    def on_disk():
        return any(b"my secret" in path.read_bytes() for path in tmp_path.rglob("*.aof"))

    async with fresh_inbox(own_redis.durable.url) as (inbox, redis, _), asyncio.timeout(60):
        await inbox.add([incoming(1, text="my secret")])
        await (await claim_next(inbox)).finish()
        assert on_disk()
        await Compaction(redis, "").rewrite_files()
        assert not on_disk()


@settings(max_examples=25)
@given(senders=st.lists(st.integers(1, 3), min_size=1, max_size=12), data=st.data())
def test_erasing_takes_just_that_senders_earlier_updates(redis_servers, senders, data):
    last = data.draw(st.integers(0, len(senders) - 1))
    person = senders[last]

    async def scenario():
        async with fresh_inbox(redis_servers.jobs.url) as (inbox, redis, prefix):
            await inbox.add(
                incoming(n, -1 - n, **{"from": {"id": s}}) for n, s in enumerate(senders)
            )
            claimed = {ids(c)[0]: c for c in await inbox.claim(QueueKind.CHATS, len(senders))}
            erased = await inbox.erase_before(claimed[last], person)
            expected = {claimed[n].id for n in range(last) if senders[n] == person}
            assert erased.keys() == expected
            assert {c.id for c in claimed.values() if not await redis.exists(c.key)} == expected
            for each in claimed.values():
                await each.finish()
            assert await redis.keys(f"{prefix}person:*") == []

    asyncio.run(scenario())
