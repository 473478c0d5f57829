"""An answer is about the photo that was meant, and is attached to it. If in doubt, the bot asks."""

import pytest

from sandbox import media
from tests.harness import human, pointed_at, response, running_bot, running_worker, unread

A_STORY = {"chat": {"id": 1, "type": "private"}, "id": 1}


async def asks_which(sent):
    return "Which photo?" in (await response(sent)).text


async def is_about(sent, photo, breed):
    answer = await response(sent)
    return breed in answer.text.splitlines()[1 if "Top 5" in answer.text else 0] and (
        answer.reply_to is photo
    )


async def test_a_reply_to_what_is_no_picture_never_means_an_older_photo(ann, bob, beagle):
    facts = await ann.send("/breed pug").answer()
    others = [ann.send(each) for each in (media.story(), "https://dog.example", media.voice())]
    await ann.send(beagle).answer()
    for target in facts, *others:
        assert await asks_which(ann.send("/top5", reply_to=target)), target
    words_elsewhere = bob.send("look", chat=ann.chat_with(bob))
    assert await asks_which(ann.send("/top5", reply_to=words_elsewhere, chat=ann.chat))
    assert await asks_which(ann.send("/top5", extras={"reply_to_story": A_STORY}))
    assert await asks_which(ann.send("/top5 https://dog.example/pug.jpg"))
    assert await asks_which(ann.send(media.voice(), "/top5"))


async def test_a_picture_that_cannot_be_seen_is_not_passed_over(ann, open_group, beagle):
    for chat in ann.chat, open_group:
        for unseen in media.story(), media.paid_photo(None):
            ann.send(beagle, chat=chat)
            ann.send(unseen, chat=chat)
            assert await asks_which(ann.send("/top5", chat=chat))


async def test_a_photo_quoted_from_another_chat(telegram, ann, bob, beagle, pug):
    ann.send(beagle)
    elsewhere = bob.send(pug, chat=ann.chat_with(bob))
    for words in "/top5", "/breed what is it?":
        asked = ann.send(words, reply_to=elsewhere, chat=ann.chat)
        assert await is_about(asked, asked, "Pug")
        assert asked.answers[0].photo is None
    group = telegram.group(ann, with_bot=False)
    guest = await ann.send(telegram.mention, reply_to=elsewhere, chat=group).answer()
    assert "Pug" in (await guest.edited()).text


async def test_each_topic_has_its_own_last_photo(telegram, ann, beagle, pug):
    telegram.switches.privacy_mode = False
    for chat in ann.chat, telegram.group(ann, kind="forum"):
        one, two, empty = (chat.open_topic(name, ann) for name in ("One", "Two", "Empty"))
        first = ann.send(beagle, topic=one)
        ann.send(pug, topic=two)
        assert await is_about(ann.send("/top5", topic=one), first, "Beagle")
        assert await asks_which(ann.send("/top5", topic=empty))
        assert await asks_which(ann.send("/top5", chat=chat))


async def test_photos_in_rich_posts_and_paid_media_are_seen(ann, open_group, beagle, pug):
    both = await ann.send(media.rich_post("Ours", beagle, pug)).answer()
    assert both.text.splitlines()[1:3] == ["1. 🐶 Beagle (94%)", "2. 🐶 Pug (94%)"]
    assert "Send me a photo" in (await ann.send(media.rich_post("Only words")).answer()).text
    for content, may_be_shown in (
        (media.rich_post("Ours", pug), True),
        (media.paid_photo(pug), False),
    ):
        ann.send(beagle, chat=open_group)
        post = ann.send(content, chat=open_group)
        for target in None, post:
            assert await is_about(ann.send("/top5", chat=open_group, reply_to=target), post, "Pug")
        assert [bool(answer.photo) for answer in post.answers] == [may_be_shown] * 2


@pytest.mark.parametrize("kind", ["group", "supergroup"])
async def test_privacy_mode_may_have_hidden_the_photo_that_is_meant(
    telegram, ann, bob, beagle, pug, kind
):
    telegram.switches.reply_target_in_supergroups = False
    group, top5 = telegram.group(ann, kind=kind, with_bot=False), f"/top5{telegram.mention}"
    group.add_bot()
    await ann.send(beagle, reply_to=await group.next()).answer()
    assert await asks_which(ann.send(top5, reply_to=bob.send(pug, chat=group)))
    ann.send(pug, chat=group)
    assert await asks_which(ann.send(top5, chat=group))
    group.promote_bot()
    assert await asks_which(ann.send(top5, chat=group))
    seen = ann.send(pug, reply_to=group.bot_messages[0])
    assert await is_about(ann.send(top5, chat=group), seen, "Pug")


@pytest.mark.parametrize("joined_on_record", [False, True])
async def test_a_group_keeps_privacy_mode_until_the_bot_is_added_again(
    telegram, ann, beagle, pug, joined_on_record
):
    group, name = telegram.group(ann, with_bot=not joined_on_record), telegram.mention
    if joined_on_record:
        group.add_bot()
    ours = await ann.send(f"/help{name}", chat=group).answer()
    telegram.switches.privacy_mode = False
    ann.send(beagle, reply_to=ours)
    ann.send(pug, chat=group)
    assert await asks_which(ann.send(f"/top5{name}", chat=group))


async def test_photos_sent_while_the_bot_was_out_are_not_passed_over(ann, open_group, beagle, pug):
    await ann.send(beagle, "/breed", chat=open_group).answer()
    open_group.kick_bot()
    ann.send(pug, chat=open_group)
    open_group.add_bot()
    assert await asks_which(ann.send("/top5", chat=open_group))


async def test_a_reply_to_a_deleted_photo_means_no_other(ann, bob, open_group, beagle, pug):
    ann.send(beagle, chat=open_group)
    gone = bob.send(pug, chat=open_group)
    gone.delete()
    assert await asks_which(ann.send("/top5", reply_to=gone))


async def test_asking_about_an_old_photo_does_not_make_it_the_last(ann, beagle, pug):
    old, new = ann.send(beagle), ann.send(pug)
    for target in old, await old.answer():
        assert await is_about(ann.send("/top5", reply_to=target), old, "Beagle")
        assert await is_about(ann.send("/top5"), new, "Pug")


@pytest.mark.parametrize("caption", ["/help", "/forget", "/crop@other_bot"])
async def test_no_caption_has_a_photo_passed_over(ann, open_group, beagle, pug, caption):
    for chat in ann.chat, open_group:
        ann.send(beagle, chat=chat)
        captioned = ann.send(pug, caption, chat=chat)
        assert await is_about(ann.send("/top5", chat=chat), captioned, "Pug")


async def test_a_photo_captioned_help_does_not_overtake_a_waiting_top5(
    sandbox, bot_settings, recognizer, beagle, pug
):
    ann = sandbox.user()
    async with running_bot(sandbox, bot_settings):
        first = ann.send(beagle)
        ann.send("/top5")
        later = ann.send(pug, "/help")
        await ann.send("/privacy").answer()
        async with running_worker(bot_settings, recognizer):
            await later.answer()
    assert ["Beagle" in answer.text for answer in first.answers] == [True, True]


@pytest.mark.parametrize("mime_type", ["application/octet-stream", None])
async def test_an_untyped_image_file_is_not_passed_over(ann, open_group, beagle, pug, mime_type):
    ann.send(beagle, chat=open_group)
    file = ann.send(media.document(pug, "IMG_1.JPG", mime_type), chat=open_group)
    ann.send(media.sticker(beagle), chat=open_group)
    assert await is_about(ann.send("/breed", chat=open_group), file, "Pug")


class TestPastTheQuota:
    @pytest.fixture
    def bot_settings(self, sandbox, settings):
        return pointed_at(sandbox, settings, photos_per_hour=1)

    async def test_a_skipped_photo_is_still_the_last(self, ann, beagle, pug):
        await ann.send(beagle).answer()
        assert "slow down" in (await ann.send(pug).answer()).text
        ann.send("/top5")
        assert await unread(ann.chat) == []


async def test_a_mention_never_means_an_earlier_photo(
    telegram, ann, bob, open_group, beagle, recognizer
):
    ann.send(recognizer.photo(human()), chat=open_group)
    assert await asks_which(ann.send(f"you should all try {telegram.mention}", chat=open_group))
    bob.send(beagle, chat=open_group)
    assert await asks_which(ann.send(f"{telegram.mention} what breed is that?", chat=open_group))
    assert recognizer.seen == []


async def test_a_reply_to_an_album_means_all_of_it(ann, bob, open_group, beagle, pug):
    items = bob.send_album([beagle, media.video(None), pug], chat=open_group)
    late = bob.send(beagle, chat=open_group, extras=items[0].extras)
    for target in items[0], late:
        answer = await response(ann.send("/breed", reply_to=target))
        starts = [line[:8] for line in answer.text.splitlines()[1:5]]
        assert starts == ["1. 🐶 Bea", "2. 🎞 Tha", "3. 🐶 Pug", "4. 🐶 Bea"]
        assert answer.reply_to is items[0]


async def test_the_rest_of_a_hidden_album_is_asked_for(telegram, ann, group, beagle, pug):
    items = ann.send_album([beagle, pug], chat=group)
    ann.send(f"/breed{telegram.mention}", reply_to=items[0])
    answer, request = await unread(group)
    assert "Beagle" in answer.text
    assert request.forces_reply
    assert "2. 🐶 Pug" in (await ann.send_album([beagle, pug], reply_to=request)[0].answer()).text
