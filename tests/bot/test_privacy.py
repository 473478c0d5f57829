"""What reaches the durable server's files, and what /forget takes out of them."""

import asyncio
import math
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis.asyncio import Redis

from benchmarks.deployment import until
from bot.inbox.redaction import without_names
from bot.storage import compaction
from sandbox import Fault, media
from tests.harness import dog, forget, pointed_at, running_bot, running_worker, unread


@pytest.fixture
def bot_settings(sandbox, own_settings):
    sandbox.switches.privacy_mode = False
    return pointed_at(sandbox, own_settings)


@pytest.fixture
def beagle(recognizer):
    return media.photo(recognizer.photo(dog("beagle")))


@pytest.fixture
def on_disk(tmp_path):
    def read(path):
        try:
            return path.read_bytes()
        except FileNotFoundError:  # a rewrite has replaced it
            return b""

    return lambda words: any(str(words).encode() in read(p) for p in tmp_path.rglob("*.aof"))


async def keys(url, pattern):
    async with Redis.from_url(url) as redis:
        return await redis.keys(pattern)


@pytest.mark.parametrize("automatic", [False, True])
async def test_names_and_unasked_captions_never_reach_the_disk(
    telegram, recognizer, beagle, on_disk, automatic, monkeypatch
):
    await until(lambda: telegram.counts["setMyShortDescription"])
    monkeypatch.setattr(compaction.Compaction, "rewrite_files", lambda _: asyncio.sleep(0))
    ann, bob = telegram.user("Annabelle"), telegram.user("Roberto")
    group = telegram.group(ann, title="Secret society")
    if automatic:
        await ann.press(await ann.send("/settings", chat=group).answer(), "automatic")
    chatter = bob.send("private chatter", chat=group)
    photo = ann.send(beagle, "private caption", reply_to=chatter)
    ann.send(beagle.anew(), "private caption for @someone_else, /nocommand", chat=group)
    ann.send_album([beagle.anew(), beagle.anew()], "private caption", chat=group)
    ann.send(media.document(recognizer.photo(dog()), "private.jpg", "image/jpeg"), chat=group)
    rich = ann.send(media.rich_post("private words", recognizer.photo(dog())), chat=group)
    bob.send("/breed", reply_to=photo)
    bob.send("/breed", reply_to=rich)
    assert len(await unread(group)) == (7 if automatic else 2)
    assert on_disk(ann.id)
    assert not any(map(on_disk, ["Annabelle", "Roberto", "Secret", "private"]))


async def test_a_scoreboards_names_never_reach_the_disk(
    telegram, bot_settings, on_disk, monkeypatch
):
    await until(lambda: telegram.counts["setMyShortDescription"])
    monkeypatch.setattr(compaction.Compaction, "rewrite_files", lambda _: asyncio.sleep(0))
    ann = telegram.user("Annabelle")
    async with Redis.from_url(bot_settings.redis_url) as redis:
        prefix = f"{bot_settings.namespace}:chat:{bot_settings.bot_id}"
        await redis.hset(f"{prefix}:scores:{ann.id}", ann.id, "1 2")
    await ann.press(await ann.send("/help").answer(), data="quiz:scores")
    assert "Annabelle 1/2" in (await ann.chat.next()).text
    assert on_disk("quiz:scores")
    assert not on_disk("Annabelle")


async def test_another_bots_command_still_keeps_us_off_its_album(telegram, beagle):
    ann = telegram.user()
    group = telegram.group(ann)
    await ann.press(await ann.send("/settings", chat=group).answer(), "automatic")
    ann.send_album([beagle.anew(), beagle.anew()], "/crop@other_bot please", chat=group)
    assert await unread(group) == []


JSON = st.recursive(
    st.just({"first_name": "SECRET", "username": "SECRET", "id": 1}) | st.integers(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["from", "user"]), inner),
    max_leaves=8,
)


@given(JSON)
def test_no_name_survives_at_any_depth(value):
    assert str(without_names(value)) == str(value).replace("SECRET", "")


async def test_forget_erases_photos_that_wait_in_any_chat_and_then_the_files(
    sandbox, bot_settings, recognizer, beagle, on_disk
):
    ann, bob = sandbox.user("Ann"), sandbox.user("Bob")
    group = sandbox.group(bob)
    async with running_bot(sandbox, bot_settings):
        anns = [ann.send(beagle), ann.send(beagle.anew(), "/breed", chat=group)]
        anns.append(ann.send(beagle.anew(), chat=group))
        bob.send("/breed", reply_to=anns[-1])
        bobs = bob.send(beagle.anew(), "/breed", chat=group)
        await sandbox.all_confirmed()
        await forget(ann)
        async with running_worker(bot_settings, recognizer):
            assert "Beagle" in (await bobs.answer()).text
            await until(lambda: not on_disk(ann.id))
    assert [sent.answers for sent in anns] == [[], [], []]
    assert len(recognizer.seen) == 1
    assert on_disk(bob.id)


@pytest.mark.parametrize("stage", ["download", "inference"])
async def test_forget_stops_a_photo_that_is_in_hand(
    telegram, bot_settings, recognizer, beagle, monkeypatch, stage
):
    ann, go_on, identify = telegram.user(), threading.Event(), recognizer.identify
    monkeypatch.setattr(recognizer, "identify", lambda p: (identify(p), go_on.wait(60))[0])
    slow = telegram.inject(Fault("download", delay=math.inf if stage == "download" else 0))
    group = telegram.group(ann)
    ann.send(beagle, "/breed", chat=group)
    await until(lambda: slow.strikes if stage == "download" else recognizer.seen)
    await forget(ann)
    slow.lift()
    go_on.set()
    assert await unread(group) == []
    assert await keys(bot_settings.redis_url, "*:chat:*") == []
    assert await keys(bot_settings.jobs_url, "*:photo:*") == []
    assert await keys(bot_settings.jobs_url, "*:result:*") == []


async def test_privacy_says_so_where_the_files_cannot_be_rewritten(telegram, bot_settings, caplog):
    ann = telegram.user()
    assert "within about a minute" in (await ann.send("/privacy").answer()).text
    async with Redis.from_url(bot_settings.redis_url) as redis:
        await redis.execute_command("ACL", "SETUSER", "default", "-bgrewriteaof")
    await forget(ann)
    await until(lambda: "keeps erased data" in caplog.text)
    await unread(ann.chat)
    assert "may stay in my database's files" in (await ann.send("/privacy").answer()).text
