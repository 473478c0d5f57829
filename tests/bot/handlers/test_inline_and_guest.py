import pytest

from bot.handlers import inline
from core.breeds import breeds
from sandbox import media
from tests.harness import human, pointed_at, running_bot, running_worker, unread, verdict


async def test_own_results_are_listed_newest_first_and_to_nobody_else(
    ann, bob, beagle, pug, recognizer
):
    for photo in beagle, recognizer.photo(verdict()), media.document(pug):
        await ann.send(photo).answer()
    own = await ann.inline()
    assert own.titles == ["🐶 Pug", "🐶 Beagle"]
    assert [result["type"] for result in own.results] == ["article", "photo"]
    others = await bob.inline()
    assert others.results == []
    assert others.params["button"]["start_parameter"]
    assert all(a.params["is_personal"] and a.params["cache_time"] == 0 for a in (own, others))


async def test_share_sends_that_result_as_its_card(ann, bob, recognizer, beagle):
    card = await ann.send(recognizer.photo(human("pug")), "/top5").answer()
    await ann.send(beagle).answer()
    query = card.button("Share")["switch_inline_query"]
    offered = await ann.inline(query)
    assert len(offered.results) == 1
    shared = offered.choose(0, ann.chat_with(bob))
    assert (shared.photo, shared.text) == (card.photo, "🙂 Someone who looks like a Pug")
    assert (await bob.inline(query)).results == []


async def test_share_is_not_offered_with_inline_mode_off(sandbox, settings, recognizer, beagle):
    sandbox.switches.inline_mode = False
    own = pointed_at(sandbox, settings)
    async with running_worker(own, recognizer), running_bot(sandbox, own):
        answer = await sandbox.user("Ann").send(beagle).answer()
    assert answer.buttons == ["📊 Top 5", "📖 About", "✅ That's right!", "✏️ Not right?"]


async def test_what_was_asked_in_a_group_is_in_the_askers_history_alone(
    ann, bob, open_group, beagle
):
    photo = ann.send(beagle, chat=open_group)
    bob.send("/breed", reply_to=photo)
    await photo.answer()
    assert ((await bob.inline()).titles, (await ann.inline()).titles) == (["🐶 Beagle"], [])


async def test_history_and_search_come_in_pages(ann, beagle, monkeypatch):
    monkeypatch.setattr(inline, "PAGE", 2)
    for _ in range(3):
        await ann.send(beagle).answer()
    for words, at_least in ("", 3), ("retriever", 6):
        page = await ann.inline(words)
        ids = [result["id"] for result in page.results]
        while page.next_offset and len(ids) < 50:
            page = await ann.inline(words, offset=page.next_offset)
            ids += [result["id"] for result in page.results]
        assert len(set(ids)) == len(ids) >= at_least
    assert (await ann.inline("", offset="-x")).results


async def test_search_forgives_typos_and_gives_the_facts(telegram, ann, bob):
    for words, breed in ("labradr", "Labrador Retriever"), ("GSD", "German Shepherd"):
        assert (await ann.inline(words)).titles[0] == breed
    sent = (await ann.inline("frenchie")).choose(0, ann.chat_with(bob))
    assert "Life span" in sent.text
    assert sent.preview_url == breeds()["french-bulldog"].photo_page
    german = await telegram.user("Uwe", language="de").inline("GSD")
    assert german.titles[0] == breeds()["german-shepherd"].name_in("de")


async def test_a_guest_mention_is_answered_without_using_the_chats_id(telegram, ann, bob, beagle):
    await bob.send("/start").answer()
    between = ann.chat_with(bob)
    answer = await ann.send(telegram.mention, reply_to=bob.send(beagle, chat=between)).answer()
    assert "Beagle" in (await answer.edited()).text
    assert await unread(bob.chat) == []
    assert ((await ann.inline()).titles, (await bob.inline()).titles) == (["🐶 Beagle"], [])


async def test_a_guest_can_rank_look_up_and_explain(telegram, ann, beagle):
    chat, name = telegram.group(ann, with_bot=False), telegram.mention
    ranks = await ann.send(f"{name} /top5", reply_to=ann.send(beagle, chat=chat)).answer()
    assert (await ranks.edited()).text.count("%") == 5
    ann.send("thanks!", reply_to=ranks)
    assert (await ann.send(f"{name} pug", chat=chat).answer()).text.startswith("Pug\n")
    assert "Reply to a photo" in (await ann.send(name, chat=chat).answer()).text
    assert telegram.counts["answerGuestQuery"] == 3


class TestPastTheQuota:
    @pytest.fixture
    def bot_settings(self, sandbox, settings):
        return pointed_at(sandbox, settings, photos_per_hour=1)

    async def test_no_guest_placeholder_is_left_hanging(self, telegram, ann, beagle):
        chat = telegram.group(ann, with_bot=False)
        for words in "Beagle", "slow down", "slow down":
            answer = await ann.send(beagle, telegram.mention, chat=chat).answer()
            assert words in (await answer.edited()).text

    async def test_the_notice_is_in_the_senders_language(self, telegram, beagle):
        uwe = telegram.user("Uwe", language="de")
        await uwe.send(beagle).answer()
        assert "pro Stunde ist 1" in (await uwe.send(beagle).answer()).text
