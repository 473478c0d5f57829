import asyncio

import pytest

from core.verdict import Kind
from sandbox import Fault, media
from tests.harness import human, response, subject, unread, verdict


async def settings_panel(user, group):
    return await user.send(f"/settings{group.state.mention}", chat=group).answer()


async def switch_on_automatic(group):
    panel = await settings_panel(group.owner, group)
    await group.owner.press(panel, "answers on")
    return await panel.edited()


async def test_it_is_silent_until_asked(telegram, bob, open_group, beagle, recognizer):
    photo = bob.send(beagle, chat=open_group)
    bob.send("what a beagle", reply_to=photo)
    bob.send("try /top5 on it", reply_to=photo)
    bob.send(f"{telegram.mention}_fan look", reply_to=photo)
    bob.send("/top5@some_other_bot", reply_to=photo)
    bob.send(beagle, "/breed@some_other_bot", chat=open_group)
    bob.send("/ban", chat=open_group)
    bob.send(media.sticker(beagle), chat=open_group)
    bob.edit(photo, "/breed")
    open_group.channel_post(media.photo(beagle), "/breed")
    assert await unread(open_group) == []
    assert (recognizer.seen, telegram.counts["download"]) == ([], 0)


async def test_every_way_of_asking_is_answered_on_the_photo(telegram, ann, bob, open_group, beagle):
    name = telegram.mention
    for caption in (
        "/breed",
        f"/breed{name} 🐶🐶",
        f"{name}, /breed",
        f"who is this, {name.upper()}?",
    ):
        assert "Beagle" in (await bob.send(beagle, caption, chat=open_group).answer()).text
    for words in "/breed", "/breed what is it?", f"🐶 {name} who is this?", f"{name} /top5":
        photo = bob.send(beagle, chat=open_group)
        ann.send(words, reply_to=photo)
        answer = await photo.answer()
        assert "Beagle" in answer.text
        assert ("Top 5" in answer.text) == ("top5" in words)


async def test_a_photo_in_reply_to_the_bot_is_answered_but_not_chatter(
    telegram, bob, group, beagle
):
    ours = await bob.send(f"/help{telegram.mention}", chat=group).answer()
    assert "Beagle" in (await bob.send(beagle, reply_to=ours).answer()).text
    for reaction in "thanks!", "pug", media.sticker(beagle), media.animation(beagle):
        bob.send(reaction, reply_to=ours)
    assert await unread(group) == []


async def test_a_bare_command_means_the_senders_own_last_photo(ann, bob, open_group, beagle, pug):
    ann.send(pug)
    ann.send(beagle, chat=open_group)
    bob.send(pug, chat=open_group)
    assert "1. Beagle" in (await response(ann.send("/top5", chat=open_group))).text
    assert "Pug" in (await response(bob.send("/breed", chat=open_group))).text
    assert (await bob.send("/breed", chat=open_group).answer()).forces_reply


async def test_a_reply_that_has_to_wait_is_still_the_same_reply(telegram, ann, open_group, beagle):
    """The handler runs again from the top, after its first run has written to the history."""
    photo = ann.send(beagle, chat=open_group)
    fault = telegram.inject(Fault("send", chat_id=open_group.id, retry_after=1))
    ann.send("/breed", chat=open_group)
    await fault.struck()
    assert "Beagle" in (await photo.answer()).text
    assert await unread(open_group) == []
    assert (await ann.inline()).titles == ["🐶 Beagle"]


@pytest.mark.parametrize("kind", ["group", "supergroup"])
async def test_in_privacy_mode_a_photo_out_of_sight_is_asked_for(telegram, ann, beagle, kind):
    group = telegram.group(ann, kind=kind)
    photo = ann.send(beagle, chat=group)
    assert photo.update is None
    ann.send(f"/top5{telegram.mention}", reply_to=photo)
    answer = await group.next()
    if kind == "group":
        assert answer.forces_reply
        assert answer.markup["selective"]
        answer = await ann.send(beagle, reply_to=answer).answer()
    assert "1. Beagle" in answer.text


@pytest.mark.parametrize("delivered", [False, True])
async def test_in_privacy_mode_a_caption_works_if_it_arrives(
    telegram, ann, group, beagle, delivered
):
    telegram.switches.command_in_caption = delivered
    ann.send(beagle, f"/top5{telegram.mention}", chat=group)
    assert ["1. Beagle" in answer.text for answer in await unread(group)] == [True] * delivered


async def test_an_albums_one_caption_covers_all_even_a_latecomer(ann, open_group, beagle, pug):
    items = ann.send_album([beagle, media.video(pug)], "/top5", chat=open_group)
    answer = await items[0].answer()
    assert "1. 🐶 Beagle (94%), " in answer.text
    assert "2. 🐶 Pug (94%), " in answer.text
    late = ann.send(pug, chat=open_group, extras=items[0].extras)
    assert "1. Pug" in (await late.answer()).text


async def test_forum_answers_stay_in_their_topic(telegram, ann, beagle):
    telegram.switches.privacy_mode = False
    forum = telegram.group(ann, kind="forum")
    topic = forum.open_topic("Dogs", ann)
    answer = await ann.send(beagle, "/breed", topic=topic).answer()
    card = await response(ann.send("/top5", topic=topic))
    await ann.press(answer, "About")
    assert [m.topic for m in (answer, card, await forum.next())] == [topic] * 3
    assert (await ann.send(beagle, "/breed", chat=forum).answer()).topic is None


async def test_under_a_channel_post_the_commenters_photo_comes_first(ann, open_group, beagle, pug):
    post = open_group.channel_post(media.photo(beagle))
    ann.send("/breed", topic=post)
    assert "Beagle" in (await post.answer()).text
    ann.send(pug, topic=post)
    assert "1. Pug" in (await response(ann.send("/top5", topic=post))).text


async def test_anonymous_admins_of_two_groups_are_not_one_person(
    telegram, ann, bob, open_group, beagle
):
    answer = await ann.send(beagle, "/breed", chat=open_group, anonymous=True).answer()
    assert "📤 Share" not in answer.buttons
    other = telegram.group(bob, kind="supergroup")
    await bob.send("/forget yes", chat=other, anonymous=True).answer()
    assert "1. Beagle" in (await response(ann.send("/top5", chat=open_group, anonymous=True))).text
    assert (await ann.send("/top5", chat=open_group, as_channel=True).answer()).forces_reply
    assert (
        "profile picture" in (await ann.send("/me", chat=open_group, anonymous=True).answer()).text
    )
    assert (await bob.press(answer, "Not right")).alert
    assert not (await ann.press(answer, "Not right")).alert


async def test_text_serves_where_photos_are_not_allowed(ann, open_group, beagle):
    open_group.restrict_bot(text=True)
    answer = await ann.send(beagle, "/top5", chat=open_group).answer()
    assert answer.photo is None
    assert answer.text.count("%") == 5


async def test_muted_it_says_nothing_and_later_carries_on(telegram, ann, open_group, beagle):
    open_group.restrict_bot()
    ann.send(beagle, "/breed", chat=open_group)
    await telegram.until(lambda: any(call.error for call in telegram.calls("sendMessage")))
    open_group.restrict_bot(text=True, photos=True)
    assert await unread(open_group) == []


async def test_an_answer_survives_its_photos_deletion(ann, open_group, beagle):
    ann.send(beagle, "/breed", chat=open_group).delete()
    assert "Beagle" in (await open_group.next()).text


async def test_it_greets_once_in_the_adders_language(telegram):
    uwe = telegram.user("Uwe", language="de")
    group = telegram.group(uwe, kind="group", with_bot=False)
    group.add_bot()
    uwe.send(f"/start{telegram.mention} group", chat=group)
    group.promote_bot()
    assert [message.text[:8] for message in await unread(group)] == ["🐶 Hallo!"]
    supergroup = group.migrate()
    supergroup.bot_status = "left"
    supergroup.add_bot()
    assert await unread(supergroup) == []


async def test_settings_outlast_being_removed_for_a_while(
    telegram, ann, open_group, redis, settings
):
    await switch_on_automatic(open_group)
    [key] = await redis.keys(f"{settings.namespace}:*:group:*")
    open_group.kick_bot()
    async with asyncio.timeout(60):
        while (lifetime := await redis.ttl(key)) < 0:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    assert lifetime == pytest.approx(30 * 24 * 3600, abs=120)
    open_group.add_bot()
    assert "every dog photo" in (await open_group.next()).text
    assert "are on" in (await settings_panel(ann, open_group)).text
    assert await redis.ttl(key) == -1


async def test_the_panel_knows_the_privacy_mode_that_the_group_has(telegram, ann):
    group = telegram.group(ann, with_bot=False)
    group.add_bot()
    await switch_on_automatic(group)
    telegram.switches.privacy_mode = False
    assert "hides this group's photos" in (await settings_panel(ann, group)).text
    group.kick_bot()
    group.add_bot()
    assert "hides this group's photos" not in (await settings_panel(ann, group)).text


async def test_settings_follow_a_group_that_becomes_a_supergroup(telegram, ann, beagle):
    telegram.switches.privacy_mode = False
    group = telegram.group(ann, kind="group")
    await switch_on_automatic(group)
    assert "Beagle" in (await ann.send(beagle, chat=group.migrate()).answer()).text


async def test_only_admins_change_settings(ann, bob, group):
    panel = await settings_panel(bob, group)
    for label in "answers on", "Deutsch":
        assert "admins" in (await bob.press(panel, label)).text
    in_private = await bob.send("/settings").answer()
    assert (await bob.press(in_private, data="set:automatic:1")).alert
    assert (await settings_panel(ann, group)).buttons == panel.buttons
    group.admins.append(bob)
    await bob.press(panel, "answers on")
    assert "are on" in (await panel.edited()).text


async def test_the_groups_language_outranks_the_senders(ann, bob, open_group, beagle):
    panel = await settings_panel(ann, open_group)
    await ann.press(panel, "Español")
    assert "✓ Español" in (await panel.edited()).buttons
    assert "Estoy seguro" in (await bob.send(beagle, "/breed", chat=open_group).answer()).text
    assert "sure" in (await bob.send(beagle).answer()).text
    await ann.press(panel, "cada persona")
    assert "Group settings" in (await panel.edited(2)).text


async def test_automatic_mode_warns_while_privacy_mode_blinds_it(ann, group):
    assert "Make me an admin" in (await switch_on_automatic(group)).text
    group.promote_bot()
    assert "Make me an admin" not in (await settings_panel(ann, group)).text


async def test_automatic_mode_answers_dogs_and_nothing_else(bob, open_group, beagle, recognizer):
    await switch_on_automatic(open_group)
    person = recognizer.photo(human("akita"))
    both = verdict(subject(Kind.DOG, "pug"), subject(Kind.HUMAN, "akita", box=(0, 0, 0.5, 1)))
    for content in person, recognizer.photo(verdict()), media.sticker(beagle):
        bob.send(content, chat=open_group)
    bob.send(media.document(b"broken", "a.jpg", "image/jpeg"), chat=open_group)
    open_group.channel_post(media.photo(beagle))
    await bob.send(beagle).answer()
    (await bob.inline()).choose(0, open_group)
    assert await unread(open_group) == []

    answer = await bob.send(recognizer.photo(both), chat=open_group).answer()
    ranks = await response(bob.send("/top5", reply_to=answer))
    album = await bob.send_album([person, beagle, beagle], chat=open_group)[1].answer()
    assert answer.text.startswith("🐶 That's a Pug!")
    assert album.buttons == ["🐶 2", "🐶 3"]
    assert not any("🙂" in m.text + str(m.buttons) for m in (answer, ranks, album))
