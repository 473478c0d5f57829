"""What 0.2.0 stored opens whole. The file holds every key that it wrote for a short chat."""

import json
import time
from pathlib import Path

import pytest

from bot.migration import migrate
from bot.storage import Storage
from bot.storage.history import correction_counts
from bot.storage.records import Correction, GroupSettings, RequestKind
from tests.harness import forget, running_bot, running_worker

RELEASED = (Path(__file__).with_name("released") / "redis-format-1.json").read_text("utf-8")
BOT, ANN, BOB, GROUP = (json.loads(RELEASED)[name] for name in ("bot", "ann", "bob", "group"))
BEAGLE, PUG = "2e16542625a9865e", "1d09154ad309267c"


@pytest.fixture
async def stored(redis, settings):
    """The released keys, as if they had been written just now."""
    dump = json.loads(RELEASED.replace("released:", f"{settings.namespace}:"))
    since = int(time.time() * 1000) - dump["time"]
    for key, entry in dump["keys"].items():
        value = entry["value"]
        match entry["type"]:
            case "string":
                await redis.set(key, value)
            case "hash":
                await redis.hset(key, mapping=value)
            case "list":
                await redis.rpush(key, *value)
            case "set":
                await redis.sadd(key, *value)
            case "zset":
                await redis.zadd(key, {member: at + since for member, at in value.items()})
            case "stream":
                await redis.xgroup_create(key, "dogbot", 0, mkstream=True)
        if entry["ttl"] > 0:
            await redis.expire(key, entry["ttl"])
    return dump["keys"]


def storage_of(redis, settings, bot):
    return Storage.open(redis, settings.namespace, str(bot), settings.history_days)


async def chat_keys(redis, settings):
    return {
        key.decode().split(":", 2)[2] for key in await redis.keys(f"{settings.namespace}:chat:*")
    }


@pytest.mark.parametrize("starter", [BOT, 777])
async def test_everything_opens_for_the_bot_that_stored_it(stored, redis, settings, starter):
    for _ in range(2):
        await migrate(redis, settings.namespace, str(starter))
    storage = storage_of(redis, settings, BOT)
    history, old_prefix = storage.history, f"{settings.namespace}:chat:v1:"
    [beagle], [pug] = await history.recent(ANN), await history.recent(BOB)
    for result in beagle, pug:
        old = stored[f"{old_prefix}result:{result.id}"]
        assert result.model_dump_json(exclude_defaults=True) == old["value"]["result"]
        new_key = f"{history.script.prefix}result:{result.id}"
        assert await redis.ttl(new_key) == pytest.approx(old["ttl"], abs=120)
    assert (beagle.id, pug.id) == (BEAGLE, PUG)
    assert await history.cards([beagle, pug], 0, "en") == ["photo-78a30f80e80c5cb4", None]
    assert (await history.last_photo(ANN, ANN, None)).result == beagle.id
    assert (await history.last_photo(ANN, GROUP, None)).picture == pug.picture
    assert await history.request(BOB, 2) is RequestKind.TOP_FIVE
    assert await storage.groups.settings(GROUP) == GroupSettings(language="de")
    await history.correct(beagle, 0, Correction("scripted", "beagle", "pug"))
    assert await correction_counts(redis, settings.namespace) == {("scripted", "beagle", "pug"): 1}
    assert await storage_of(redis, settings, 777).history.recent(ANN) == []

    await history.forget(ANN)
    await history.forget(BOB)
    assert await chat_keys(redis, settings) == {f"{BOT}:group:{GROUP}"}


async def test_bots_that_shared_it_each_get_a_copy_of_their_own(stored, redis, settings):
    await redis.xgroup_create(f"{settings.namespace}:bot:777:chats", "dogbot", 0, mkstream=True)
    await migrate(redis, settings.namespace, str(BOT))
    first, second = (storage_of(redis, settings, bot) for bot in (BOT, 777))
    await second.history.forget(ANN)
    await second.groups.set_language(GROUP, "uk")
    assert [result.id for result in await first.history.recent(ANN)] == [BEAGLE]
    assert await first.groups.settings(GROUP) == GroupSettings(language="de")
    assert sum((await correction_counts(redis, settings.namespace)).values()) == 1


@pytest.fixture
def ann(sandbox):
    user = sandbox.user("Ann")
    user.id = user.chat.id = ANN
    user.chat.refusal, sandbox.users[ANN], sandbox.chats[ANN] = None, user, user.chat
    return user


async def test_a_waiting_update_is_answered_and_unknown_file_ids_are_shared_as_text(
    stored, sandbox, bot_settings, recognizer, ann, monkeypatch
):
    monkeypatch.setattr("bot.inbox.dispatcher.pause_after", lambda failures: 0)
    async with running_worker(bot_settings, recognizer), running_bot(sandbox, bot_settings):
        assert "didn't give me that file" in (await ann.chat.next()).text
        [shared] = (await ann.inline()).results
    assert (shared["type"], shared["title"]) == ("article", "🐶 Beagle")


async def test_forget_finds_an_update_that_waited_before(stored, sandbox, bot_settings, ann, redis):
    async with running_bot(sandbox, bot_settings):
        await forget(ann)
    assert not await redis.exists(*(key for key in stored if ":item:" in key))
