import asyncio

import pytest

from bot.storage import Storage, history
from bot.storage.records import (
    Correcting,
    Correction,
    GroupSettings,
    PhotoRef,
    RequestKind,
    Said,
    SavedResult,
)
from dogbot.cli import main
from tests.harness import dog

ANN, BOB, GROUP = 70001, 70002, -80001
DAY = 24 * 3600


@pytest.fixture
def storage(redis, settings):
    return Storage(redis, settings)


@pytest.fixture
def keys(redis, settings):
    prefix = f"{settings.namespace}:chat:v1:"

    async def lifetimes():
        return {k.removeprefix(prefix): await redis.ttl(k) for k in await redis.keys(f"{prefix}*")}

    return lifetimes


def picture(poster, number=1):
    return PhotoRef(file_id=f"f{number}", file_unique_id=f"u{number}", poster=poster)


def result(asker, poster=None, number=1):
    return SavedResult.of(asker, GROUP, picture(poster or asker, number), dog())


async def leave_every_trace(store):
    one = result(ANN)
    await store.save(one)
    await store.note_answer(GROUP, 5, Said(results={1: one.id}), last_photo=one)
    await store.keep_card(one, 0, "en", "card")
    await store.correct(one, 0, Correction("m", "beagle", "pug"))
    await store.note_photo(GROUP - 1, picture(ANN, 2))
    await store.note_request(ANN, GROUP, 6, RequestKind.TOP_FIVE)
    await store.note_placeholder(ANN, "query", "inline")
    await store.start_correcting(ANN, GROUP, Correcting(result=one.id, subject=0))
    return one


async def test_all_but_the_counts_expires_when_privacy_says(storage, keys):
    one = await leave_every_trace(storage.history)
    assert await keys() == pytest.approx(
        {
            f"result:{one.id}": 30 * DAY,
            f"said:{GROUP}:5": 30 * DAY,
            f"last:{ANN}:{GROUP}": 30 * DAY,
            f"history:{ANN}": 30 * DAY,
            f"traces:{ANN}": 30 * DAY,
            f"last:{ANN}:{GROUP - 1}": DAY,
            f"wish:{GROUP}:6": DAY,
            "guest:query": DAY,
            f"correcting:{ANN}:{GROUP}": 600,
            "corrections": -1,
        },
        abs=120,
    )


async def test_forgetting_leaves_no_key(storage, keys):
    await leave_every_trace(storage.history)
    await storage.history.forget(ANN)
    assert await keys() == {}


async def test_nothing_attaches_to_a_forgotten_result(storage, keys):
    store = storage.history
    one = await leave_every_trace(store)
    await store.forget(ANN)
    await store.note_answer(GROUP, 7, Said(results={1: one.id}), last_photo=one)
    await store.keep_card(one, 0, "en", "card")
    await store.correct(one, 0, Correction("m", "beagle", "pug"))
    assert await keys() == {}


async def test_a_poster_can_erase_what_others_asked_about_their_photo_and_no_more(storage):
    store, about_anns, own = storage.history, result(BOB, poster=ANN), result(BOB, number=2)
    await store.save(about_anns)
    await store.save(own)
    assert await store.recent(ANN) == []
    assert await store.recent(BOB) == [own, about_anns]
    assert await store.pictures_of(ANN) == [about_anns.picture]
    await store.forget(ANN)
    assert await store.recent(BOB) == [own]


async def test_a_redone_update_adds_nothing(storage):
    for _ in range(2):
        one = await leave_every_trace(storage.history)
    assert await storage.history.recent(ANN) == [one]
    assert await storage.history.correction_counts() == {("m", "beagle", "pug"): 1}


async def test_a_full_history_drops_its_oldest_but_keeps_the_counts(storage, keys, monkeypatch):
    monkeypatch.setattr(history, "MOST_RESULTS", 3)
    store, sizes = storage.history, []
    for number in range(6):
        one = result(ANN, number=number)
        await store.save(one)
        await store.note_answer(GROUP, number, Said(results={1: one.id}), last_photo=one)
        await store.correct(one, 0, Correction("m", "beagle", "pug"))
        sizes.append(len(await keys()))
    assert sizes[2] == sizes[5]
    assert [each.picture.file_id for each in await store.recent(ANN)] == ["f5", "f4", "f3"]
    assert await store.correction_counts() == {("m", "beagle", "pug"): 6}


async def test_a_second_correction_replaces_the_first(storage):
    one = await leave_every_trace(storage.history)
    await storage.history.correct(one, 0, Correction("m", "beagle", "boxer"))
    assert await storage.history.correction_counts() == {("m", "beagle", "boxer"): 1}


async def test_a_groups_settings_move_once_however_often_it_is_announced(storage):
    groups, supergroup = storage.groups, GROUP - 1
    await groups.set_automatic(GROUP, on=True)
    await groups.move(GROUP, supergroup)
    await groups.set_language(supergroup, "de")
    await groups.move(GROUP, supergroup)
    assert await groups.settings(supergroup) == GroupSettings(automatic=True, language="de")
    assert await groups.settings(GROUP) == GroupSettings()


async def test_what_the_first_format_stored_still_opens(storage, redis, settings):
    prefix = f"{settings.namespace}:chat:v1:"
    stored = (
        '{"id":"0a1b","asker":1,"chat_id":-2,'
        '"picture":{"file_id":"f","file_unique_id":"u","poster":1,"message_id":3,"is_photo":true},'
        '"verdict":{"model":"m","subjects":[{"kind":"dog","box":[0,0,1,1],"sure":true,'
        '"breeds":[{"id":"pug","name":"Pug","probability":0.9}]}]}}'
    )
    await redis.hset(f"{prefix}result:0a1b", "result", stored)
    await redis.set(f"{prefix}last:1:-2", '{"result":"0a1b"}')
    await redis.set(f"{prefix}said:-2:4", '{"results":{"1":"0a1b"}}')
    await redis.hset(f"{prefix}group:-2", mapping={"automatic": 1, "language": "uk"})
    await redis.hset(f"{prefix}corrections", '["m", "pug", "(mix)"]', 4)
    assert (await storage.history.last_photo(1, -2)).verdict.breeds[0].id == "pug"
    assert await storage.history.said(-2, 4) == Said(results={1: "0a1b"})
    assert await storage.groups.settings(-2) == GroupSettings(automatic=True, language="uk")
    assert await storage.history.correction_counts() == {("m", "pug", "(mix)"): 4}


async def test_the_operator_exports_the_counts_as_csv(storage, settings, monkeypatch, capsys):
    for number, right in enumerate(["pug", 'odd, "name"', 'odd, "name"']):
        await storage.history.save(one := result(ANN, number=number))
        await storage.history.correct(one, 0, Correction("m", "beagle", right))
    monkeypatch.setenv("DOGBOT_REDIS_URL", settings.redis_url)
    monkeypatch.setenv("DOGBOT_NAMESPACE", settings.namespace)
    monkeypatch.setattr("dogbot.cli.configure_logging", lambda settings: None)
    assert await asyncio.to_thread(main, ["corrections"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "model,answered,corrected,count",
        'm,beagle,"odd, ""name""",2',
        "m,beagle,pug,1",
    ]
