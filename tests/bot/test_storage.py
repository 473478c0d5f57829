import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.storage import Storage, history
from bot.storage.packing import pack, unpack
from bot.storage.records import (
    Correcting,
    Correction,
    GroupSettings,
    LastPhoto,
    PhotoRef,
    RequestKind,
    SavedResult,
)
from dogbot.cli import main
from tests.harness import dog

ANN, BOB, GROUP = 70001, 70002, -80001
DAY = 24 * 3600


@pytest.fixture
def storage(redis, settings):
    return Storage.open(redis, settings.namespace, "1", settings.history_days)


@pytest.fixture
def keys(redis, settings):
    async def lifetimes():
        found = await redis.keys(f"{settings.namespace}:chat:*")
        return {key.decode().split(":", 3)[3]: await redis.ttl(key) for key in found}

    return lifetimes


def picture(poster, number=1):
    return PhotoRef(file_id=f"f{number}", file_unique_id=f"u{number}", poster=poster)


def result(asker, poster=None, number=1):
    return SavedResult.of(asker, GROUP, picture(poster or asker, number), dog())


async def leave_every_trace(store):
    one = result(ANN)
    await store.save(one)
    await store.note_last_photo(ANN, GROUP, None, LastPhoto(result=one.id))
    await store.keep_card(one, 0, "en", "card")
    await store.correct(one, 0, Correction("m", "beagle", "pug"))
    await store.note_last_photo(ANN, GROUP - 1, None, LastPhoto(picture=picture(ANN, 2)))
    await store.note_album(ANN, GROUP, "album", {1: picture(ANN, 2), 2: None})
    await store.note_request(ANN, GROUP, 6, RequestKind.TOP_FIVE)
    await store.note_placeholder(ANN, "query", "inline")
    await store.start_correcting(ANN, GROUP, Correcting(result=one.id, subject=0))
    return one


async def test_all_but_the_counts_expires_when_privacy_says(storage, keys):
    one = await leave_every_trace(storage.history)
    assert await keys() == pytest.approx(
        {
            f"result:{one.id}": 30 * DAY,
            f"extras:{one.id}": 30 * DAY,
            f"last:{ANN}:{GROUP}": 30 * DAY,
            f"history:{ANN}": 30 * DAY,
            f"traces:{ANN}": 30 * DAY,
            f"last:{ANN}:{GROUP - 1}": DAY,
            f"wish:{GROUP}:6": DAY,
            "guest:query": DAY,
            f"album:{GROUP}:album": DAY,
            "corrected:u1:0": 30 * DAY,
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
    await store.note_last_photo(ANN, GROUP, None, LastPhoto(result=one.id))
    await store.keep_card(one, 0, "en", "card")
    await store.correct(one, 0, Correction("m", "beagle", "pug"))
    assert await keys() == {}


async def test_a_poster_can_erase_what_others_asked_about_their_photo_and_no_more(storage):
    store, about_anns, own = storage.history, result(BOB, poster=ANN), result(BOB, number=2)
    await store.save(about_anns)
    await store.save(own)
    assert await store.recent(ANN) == []
    assert await store.recent(BOB) == [own, about_anns]
    assert await store.forget(ANN) == [about_anns.picture]
    assert await store.recent(BOB) == [own]


async def test_a_redone_update_adds_nothing(storage, counts):
    for _ in range(2):
        one = await leave_every_trace(storage.history)
    assert await storage.history.recent(ANN) == [one]
    assert await counts() == {("m", "beagle", "pug"): 1}


async def test_a_full_history_drops_its_oldest_but_keeps_the_counts(
    storage, counts, keys, monkeypatch
):
    monkeypatch.setattr(history, "MOST_RESULTS", 3)
    store, sizes = storage.history, []
    for number in range(6):
        one = result(ANN, number=number)
        await store.save(one)
        await store.note_last_photo(ANN, GROUP, None, LastPhoto(result=one.id))
        await store.correct(one, 0, Correction("m", "beagle", "pug"))
        sizes.append(len(await keys()))
    assert sizes[2] == sizes[5]
    assert [each.picture.file_id for each in await store.recent(ANN)] == ["f5", "f4", "f3"]
    assert await counts() == {("m", "beagle", "pug"): 6}


async def test_a_second_correction_replaces_the_first(storage, counts):
    one = await leave_every_trace(storage.history)
    await storage.history.correct(one, 0, Correction("m", "beagle", "boxer"))
    assert await counts() == {("m", "beagle", "boxer"): 1}


@pytest.mark.parametrize(("forgets", "left"), [(ANN, 0), (BOB, 0), (BOB + 1, 1)])
async def test_a_photo_has_one_correction_whoever_asked(storage, counts, forgets, left):
    store = storage.history
    for asker, right in (ANN, "pug"), (BOB + 1, "pug"), (BOB, "boxer"):
        await store.save(one := result(asker, poster=ANN))
        await store.correct(one, 0, Correction("m", "beagle", right))
    assert await counts() == {("m", "beagle", "boxer"): 1}
    await store.forget(forgets)
    assert (await counts()).total() == left


async def test_a_photo_that_is_handled_late_does_not_displace_a_newer_one(storage):
    newer, older = (LastPhoto(picture=picture(ANN, n), message_id=n) for n in (9, 8))
    for last in newer, older:
        await storage.history.note_last_photo(ANN, GROUP, None, last)
    assert await storage.history.last_photo(ANN, GROUP, None) == newer


async def test_a_groups_settings_move_once_however_often_it_is_announced(storage):
    groups, supergroup = storage.groups, GROUP - 1
    await groups.set_automatic(GROUP, on=True)
    await groups.move(GROUP, supergroup)
    await groups.set_language(supergroup, "de")
    await groups.move(GROUP, supergroup)
    assert await groups.settings(supergroup) == GroupSettings(automatic=True, language="de")
    assert await groups.settings(GROUP) == GroupSettings()


async def test_two_bots_share_no_history_and_no_settings(storage, redis, settings):
    other = Storage.open(redis, settings.namespace, "2", settings.history_days)
    one = await leave_every_trace(storage.history)
    await storage.groups.set_language(GROUP, "de")
    assert await other.history.recent(ANN) == []
    assert await other.history.result(one.id) is None
    assert await other.groups.settings(GROUP) == GroupSettings()


async def test_an_update_that_was_erased_can_store_nothing(storage, keys):
    with pytest.raises(history.ForgottenError):
        await storage.for_update("an erased key").history.save(result(ANN))
    assert await keys() == {}


@given(st.integers(), st.integers(), st.text(), st.floats(0, 1))
def test_a_result_is_unpacked_as_it_was_packed(asker, poster, file_id, probability):
    ref = PhotoRef(file_id=file_id, file_unique_id="u", poster=poster)
    saved = SavedResult.of(asker, None, ref, dog(probability=probability))
    assert unpack(saved.id, pack(saved)) == saved


def test_a_result_as_format_2_packs_it_still_opens():
    stored = bytes.fromhex(
        "373030303120373030303120430e1d0b030303431ce19366882d4c4a41a2b040300769c7eed7e2e4a2cc8212"
        "60e2a3b65f935213d37352113e7682f1d1fc6d6902f77752627131303143122e422358149ae63083cdd80005"
        "1899c38dcb4884a43bb8491e700174430c4d510c3134861b52509a8e302000ccc188387354dd081794676416"
        "14a496200c08870b6018628c6a8ab13124150000"
    )
    assert unpack(result(ANN).id, stored) == result(ANN)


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
