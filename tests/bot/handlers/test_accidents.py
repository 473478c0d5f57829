"""Nothing is erased by a slip, or dropped for a refusal that has a way round."""

import pytest

from core.errors import ImageFault
from sandbox import Fault, media
from tests.harness import plain_photo, response, unread


async def remembered(user):
    return (await user.inline()).titles


async def test_a_command_counts_only_at_the_start(telegram, ann, open_group, beagle):
    for caption in "don't /forget the leash", "never /forget yes", "look /top5":
        assert "That's a Beagle" in (await ann.send(beagle, caption).answer()).text
    ann.send(beagle, "don't /forget the leash", chat=open_group)
    assert await unread(open_group) == []
    chatter = ann.send(f"{telegram.mention} don't /forget yes", chat=open_group)
    assert "Which photo?" in (await chatter.answer()).text
    assert len(await remembered(ann)) == 3


async def test_forget_asks_once_and_only_its_sender_may_answer(ann, bob, open_group, beagle):
    for user in ann, bob:
        await user.send(beagle).answer()
    question = await ann.send("/forget the leash", chat=open_group).answer()
    for label in "Erase", "Cancel":
        assert "who sent /forget" in (await bob.press(question, label)).text
    await ann.press(question, "Cancel")
    assert "nothing" in (await question.edited()).text
    assert await remembered(ann) == await remembered(bob) == ["🐶 Beagle"]
    await ann.press(await ann.send("/forget", chat=open_group).answer(), "Erase")
    assert (await remembered(ann), await remembered(bob)) == ([], ["🐶 Beagle"])


@pytest.mark.parametrize("voice", [{"anonymous": True}, {"as_channel": True}], ids=str)
async def test_a_chat_confirms_forget_in_writing(telegram, ann, open_group, beagle, voice):
    answer = await ann.send(beagle, "/breed", chat=open_group, **voice).answer()
    question = await ann.send("/forget", chat=open_group, **voice).answer()
    assert (question.buttons, (await ann.press(answer, "Top 5")).alert) == ([], False)
    [confirmation] = question.body.marked("code")
    assert "erased" in (await ann.send(confirmation, chat=open_group, **voice).answer()).text
    assert "no longer" in (await ann.press(answer, "Top 5")).text


async def test_a_press_after_the_deadline_still_acts(telegram, ann, group, beagle, counts):
    async def press_late(message, label):
        with pytest.raises(TimeoutError):
            await ann.press(message, label, within=0)

    answer = await ann.send(beagle).answer()
    panel = await ann.send(f"/settings{telegram.mention}", chat=group).answer()
    telegram.switches.callback_deadline = -1
    await press_late(answer, "Not right")
    picker = await ann.chat.next()
    await press_late(picker, "Harrier")
    assert "Thank you" in (await picker.edited()).text
    assert await counts() == {("scripted", "beagle", "harrier"): 1}
    await press_late(answer, "About")
    assert "Life span" in (await ann.chat.next()).text
    await press_late(panel, "answers on")
    assert "are on" in (await panel.edited()).text
    assert await unread(ann.chat) == await unread(group) == []


async def test_a_second_press_of_a_setting_still_ends_its_spinner(telegram, ann, group):
    panel = await ann.send(f"/settings{telegram.mention}", chat=group).answer()
    for _ in range(2):
        assert not (await ann.press(panel, "Deutsch")).alert


async def test_a_refused_link_preview_is_left_out(ann, open_group, beagle):
    open_group.bot_may_send_previews = False
    for sent in (
        ann.send(beagle, "/breed", chat=open_group),
        ann.send("/breed beagle", chat=open_group),
    ):
        answer = await sent.answer()
        assert "Beagle" in answer.text
        assert answer.preview_url is None


@pytest.mark.parametrize("ids_are_taken", [False, True])
async def test_a_private_topic_gets_its_answers(telegram, ann, beagle, ids_are_taken):
    telegram.switches.private_topic_ids = ids_are_taken
    topic = ann.chat.open_topic("Walks", ann)
    answer = await ann.send(beagle, topic=topic).answer()
    card = await response(ann.send("/top5", topic=topic))
    assert (answer.topic, card.topic, bool(card.photo)) == (topic, topic, True)


async def test_a_channels_direct_messages_are_answered_in_their_topic(telegram, ann, bob, beagle):
    inbox = telegram.group(ann, kind="direct messages")
    answer = await bob.send(beagle, "/breed", chat=inbox).answer()
    await bob.press(answer, "Top 5")
    card = await inbox.next()
    assert card.photo
    assert {m.extras["direct_messages_topic"]["topic_id"] for m in (answer, card)} == {bob.id}


async def test_admins_are_known_where_members_are_hidden(telegram, ann, bob, group):
    group.hides_members = True
    panel = await ann.send(f"/settings{telegram.mention}", chat=group).answer()
    assert "admins" in (await bob.press(panel, "answers on")).text
    telegram.inject(Fault("getChatAdministrators", status=400, description="CHAT_ADMIN_REQUIRED"))
    assert "admins" in (await ann.press(panel, "answers on")).text
    await ann.press(panel, "answers on")
    assert "are on" in (await panel.edited()).text
    assert await unread(group) == []


async def test_a_press_that_fails_is_apologised_for_to_the_presser_alone(telegram, ann, group):
    panel = await ann.send(f"/settings{telegram.mention}", chat=group).answer()
    telegram.inject(Fault("editMessageText", status=400, description="SOMETHING_NEW"))
    assert "Sorry" in (await ann.press(panel, "answers on")).text
    assert await unread(group) == []


@pytest.mark.parametrize("fault", ImageFault)
async def test_a_thumbnail_stands_in_for_a_file_that_cannot_be_read(ann, beagle, recognizer, fault):
    too_large = fault is ImageFault.TOO_MANY_BYTES
    data = bytes(21 * 2**20) if too_large else recognizer.photo(fault)
    answer = await ann.send(media.document(data, thumbnail=beagle)).answer()
    assert "That's a Beagle" in answer.text
    with_reason = await ann.send(media.document(data)).answer()
    of_nothing = await ann.send(media.document(data, thumbnail=plain_photo())).answer()
    assert of_nothing.text == with_reason.text


async def test_a_raw_file_is_named_as_unsupported_or_drawn_from_its_thumbnail(ann, beagle):
    raw = b"FUJIFILMCCD-RAW " + bytes(99)
    assert "raw files" in (await ann.send(media.document(raw)).answer()).text
    assert (await ann.send(media.document(raw, thumbnail=beagle), "/top5").answer()).photo
