import asyncio
import uuid
from collections import defaultdict
from contextlib import aclosing, asynccontextmanager

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.inbox.queue import Inbox, IncomingUpdate, QueueKind
from core.redis import connect


@asynccontextmanager
async def fresh_inbox(url):
    prefix = f"{uuid.uuid4().hex}:"
    async with connect(url, "lanes") as redis, aclosing(Inbox(redis, prefix)) as inbox:
        yield inbox, redis, prefix


def arrival(update_id, chat=1, **fields):
    return IncomingUpdate.of({"update_id": update_id, "message": {"chat": {"id": chat}, **fields}})


def ids(turn):
    return sorted(update["update_id"] for update in turn.updates())


async def next_turn(inbox):
    async with asyncio.timeout(60):
        while not (turns := await inbox.take(QueueKind.CHATS, 1)):
            pass
    return turns[0]


@settings(max_examples=25)
@given(
    deliveries=st.lists(st.integers(0, 15), max_size=30),
    parks=st.lists(st.booleans(), max_size=20),
    slots=st.integers(1, 5),
)
def test_each_update_is_handled_once_in_its_chats_order(redis_servers, deliveries, parks, slots):
    expected = defaultdict(list)
    for number in dict.fromkeys(deliveries):
        expected[str(number % 3)].append(number)

    async def scenario():
        handled, choices = defaultdict(list), iter(parks)
        async with fresh_inbox(redis_servers.jobs.url) as (inbox, redis, prefix):
            await inbox.accept(arrival(number, number % 3) for number in deliveries)
            while (await inbox.backlog())[0]:
                turns = await inbox.take(QueueKind.CHATS, slots)
                assert len({turn.lane for turn in turns}) == len(turns)
                for turn in reversed(turns):
                    if next(choices, False):
                        await turn.park(0)
                    else:
                        handled[turn.lane] += ids(turn)
                        await turn.finish()
            left = {key.decode().split(":")[1] for key in await redis.keys(f"{prefix}*")}
        assert handled == expected
        assert left <= {"seen", "chats"}

    asyncio.run(scenario())


async def test_lanes_take_turns(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, *_):
        await inbox.accept([*(arrival(n, chat=1) for n in range(20)), arrival(20, chat=2)])
        await (await next_turn(inbox)).finish()
        assert ids(await next_turn(inbox)) == [20]


async def test_an_id_that_comes_round_again_is_a_new_update(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, *_):
        await inbox.accept([arrival(7, date=1), arrival(7, date=1), arrival(7, date=2)])
        assert (await inbox.backlog())[0] == 2


async def test_an_album_is_one_item_and_a_latecomer_another(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, *_):
        await inbox.accept([arrival(1, media_group_id="a"), arrival(2)])
        await inbox.accept([arrival(3, media_group_id="a")])
        album = await next_turn(inbox)
        await inbox.accept([arrival(4, media_group_id="a")])
        await album.finish()
        between = await next_turn(inbox)
        await between.finish()
        assert [ids(album), ids(between), ids(await next_turn(inbox))] == [[1, 3], [2], [4]]


async def test_a_full_album_does_not_wait_for_more(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, *_):
        await inbox.accept(arrival(n, media_group_id="a") for n in range(10))
        assert [ids(turn) for turn in await inbox.take(QueueKind.CHATS, 5)] == [list(range(10))]


async def test_an_expired_update_does_not_block_its_lane(redis_servers):
    async with fresh_inbox(redis_servers.jobs.url) as (inbox, redis, prefix):
        await inbox.accept([arrival(1), arrival(2)])
        [first] = await redis.keys(f"{prefix}item:1-*")
        assert await redis.ttl(first) > 0
        await redis.delete(first)
        assert ids(await next_turn(inbox)) == [2]
        assert (await inbox.backlog())[0] == 1


async def test_handled_updates_leave_the_disk_when_it_is_compacted(own_redis, tmp_path):
    def on_disk():
        return any(b"my secret" in path.read_bytes() for path in tmp_path.rglob("*.aof"))

    async with fresh_inbox(own_redis.durable.url) as (inbox, redis, _), asyncio.timeout(60):
        await inbox.accept([arrival(1, text="my secret")])
        await (await next_turn(inbox)).finish()
        assert on_disk()
        await inbox.compact_hourly()
        while (await redis.info())["aof_rewrite_in_progress"]:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        assert not on_disk()
