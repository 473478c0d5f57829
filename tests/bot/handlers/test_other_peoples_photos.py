"""Only its sender may have a photo shown again, or be told what they look like."""

import pytest

from core.verdict import Kind
from tests.harness import human, response, subject, verdict

TWO_PEOPLE = verdict(
    subject(Kind.HUMAN, "pug", box=(0, 0, 0.4, 1)), subject(Kind.HUMAN, "akita", box=(0.6, 0, 1, 1))
)


@pytest.fixture
def selfie(recognizer):
    return recognizer.photo(human("pug"))


async def shared_kinds(user):
    return {result["type"] for result in (await user.inline()).results}


@pytest.mark.parametrize("way", ["photo", "/me"])
async def test_a_member_gets_text_where_the_sender_gets_a_card(ann, bob, open_group, selfie, way):
    ann.set_profile_photo(selfie)
    content = ["/me"] if way == "/me" else [selfie, "/breed"]
    sent = ann.send(*content, chat=open_group)
    answer = await sent.answer()
    assert "You look like" in answer.text
    await ann.press(answer, "Top 5")
    card = await open_group.next()
    assert card.photo
    sent.delete()

    for target in answer, card:
        ranks = await response(bob.send("/top5", reply_to=target))
        assert "1. Pug" in ranks.text
        assert ranks.photo is None
    again = await response(bob.send("/breed", reply_to=answer))
    assert again.text == "🙂 Someone who looks like a Pug"
    await bob.press(again, "Top 5")
    assert (await open_group.next()).photo is None
    assert (await shared_kinds(bob), await shared_kinds(ann)) == ({"article"}, {"photo"})


async def test_a_card_that_the_sender_drew_is_not_the_askers_to_show(ann, bob, open_group, selfie):
    answer = await response(bob.send("/breed", reply_to=ann.send(selfie, chat=open_group)))
    assert "You look like" not in answer.text
    await ann.press(answer, "Top 5")
    assert (await open_group.next()).photo
    await bob.press(answer, "Top 5")
    assert (await open_group.next()).photo is None
    assert await shared_kinds(bob) == {"article"}


async def test_numbered_boxes_are_drawn_for_the_sender_alone(ann, bob, open_group, recognizer):
    photo = ann.send(recognizer.photo(TWO_PEOPLE), chat=open_group)
    assert (await response(bob.send("/breed", reply_to=photo))).photo is None
    assert (await response(ann.send("/breed", reply_to=photo))).photo


async def test_a_face_that_may_be_anothers_is_never_you(telegram, ann, bob, selfie, recognizer):
    between = ann.chat_with(bob)
    bobs, anns = bob.send(selfie, chat=between), ann.send(selfie, chat=between)
    assert "You look like" in (await ann.forward(anns).answer()).text
    assert "Someone who" in (await ann.forward(bobs).answer()).text
    assert "Someone who" in (await ann.send("/breed", reply_to=bobs, chat=ann.chat).answer()).text
    guest = await ann.send(telegram.mention, reply_to=bobs).answer()
    assert "Someone who" in (await guest.edited()).text
    await ann.press(await ann.send(recognizer.photo(TWO_PEOPLE)).answer(), "🙂 2")
    assert "Someone who looks like an Akita" in (await ann.chat.next()).text


async def test_one_photo_counts_as_one_correction(telegram, ann, bob, open_group, beagle, counts):
    photo = ann.send(beagle, chat=open_group)
    for member in ann, bob, telegram.user("Cat"):
        await member.press(await response(member.send("/breed", reply_to=photo)), "Not right")
        await member.press(await open_group.next(), "Harrier")
    assert await counts() == {("scripted", "beagle", "harrier"): 1}
