"""Buttons and corrections are about the subject that was meant."""

import pytest

from core.verdict import Kind
from tests.harness import response, subject, verdict

# The largest comes first in a verdict, and is number 2 from the left.
TWO_DOGS = verdict(
    subject(Kind.DOG, "pug", box=(0.4, 0.1, 1, 1)), subject(Kind.DOG, "akita", box=(0, 0.5, 0.3, 1))
)
CHOICES = ["🐶 1 · Akita", "🐶 2 · Pug"]


@pytest.fixture
async def overview(ann, recognizer):
    return await ann.send(recognizer.photo(TWO_DOGS)).answer()


async def press(user, message, label):
    """Presses a button, and returns the message that this brings."""
    await user.press(message, label)
    return await message.chat.next()


async def correct(user, picker, label):
    await user.press(picker, label)
    return (await picker.edited()).text


async def test_top_five_asks_which_dog(ann, overview):
    question = await press(ann, overview, "Top 5")
    assert question.buttons == CHOICES
    for label, breed, number in ("1 ·", "Akita", 1), ("2 ·", "Pug", 2):
        card = await press(ann, question, label)
        assert f"1. {breed}" in card.text
        assert f"number {number} of 2" in card.text
        assert card.reply_to is overview.reply_to


async def test_about_asks_which_breed_and_anyone_here_may_press(ann, bob, open_group, recognizer):
    overview = await ann.send(recognizer.photo(TWO_DOGS), "/breed", chat=open_group).answer()
    question = await press(bob, overview, "About")
    assert question.buttons == ["Akita", "Pug"]
    assert (await press(bob, question, "Akita")).text.startswith("Akita\n")
    elsewhere = await bob.send("/help").answer()
    assert (await bob.press(elsewhere, data=overview.button("About")["callback_data"])).alert


async def test_not_right_asks_which_dog_and_each_has_its_correction(ann, overview, counts):
    question = await press(ann, overview, "Not right")
    assert question.buttons == [*CHOICES, "🐕 You missed my dog", "Cancel"]
    for label in "1 ·", "2 ·":
        await correct(ann, await press(ann, question, label), "Harrier")
    assert "closer one" in await correct(ann, question, "missed")
    assert await counts() == {
        ("scripted", "akita", "harrier"): 1,
        ("scripted", "pug", "harrier"): 1,
        ("scripted", "(dog)", "(missed dog)"): 1,
    }


@pytest.mark.parametrize(("label", "breed"), [("🐶 1", "Akita"), ("🐶 2", "Pug")])
async def test_under_one_dog_everything_is_about_that_dog(ann, bob, overview, label, breed):
    one = await press(ann, overview, label)
    card = await press(ann, one, "Top 5")
    await press(ann, card, "🐶 2" if breed == "Akita" else "🐶 1")
    assert (await press(ann, card, "About")).text.startswith(f"{breed}\n")
    assert f"1. {breed}" in (await response(ann.send("/top5", reply_to=one))).text
    assert f"{breed}!" in (await response(ann.send("/breed", reply_to=card))).text
    offered = await ann.inline(card.button("Share")["switch_inline_query"])
    shared = offered.choose(0, ann.chat_with(bob))
    assert (offered.titles, shared.photo) == ([f"🐶 {breed}"], card.photo)
    assert f"{breed}!" in shared.text


async def test_the_whole_answer_is_shared_with_no_one_dogs_card(ann, bob, overview):
    await response(ann.send("/top5"))
    query = overview.button("Share")["switch_inline_query"]
    shared = (await ann.inline(query)).choose(0, ann.chat_with(bob))
    assert (shared.photo, shared.text) == (overview.reply_to.photo, overview.text)
    assert (await ann.inline(f"{query}:2")).results == []


async def test_a_missed_dog_can_be_reported_where_nothing_was_seen(ann, recognizer, counts):
    answer = await ann.send(recognizer.photo(verdict())).answer()
    for label, corrected in ("mixed", "(mix)"), ("missed", "(missed dog)"):
        await correct(ann, await press(ann, answer, "Not right"), label)
        assert await counts() == {("scripted", "(other)", corrected): 1}


async def test_correcting_back_withdraws_the_correction(ann, beagle, counts):
    answer = await ann.send(beagle).answer()
    await correct(ann, await press(ann, answer, "Not right"), "Harrier")
    prompt = await press(ann, await press(ann, answer, "Not right"), "Another breed")
    matches = await ann.send("beagle", reply_to=prompt).answer()
    assert "Confirmed: Beagle" in await correct(ann, matches, "Beagle")
    assert await counts() == {}


async def test_an_abandoned_search_captures_no_later_text(ann, beagle):
    answer = await ann.send(beagle).answer()
    prompt = await press(ann, await press(ann, answer, "Not right"), "Another breed")
    facts = await ann.send("pug").answer()
    assert "Life span" in facts.text
    assert "Life span" in (await ann.send("akita", reply_to=facts).answer()).text
    assert "Which one" in (await ann.send("pug", reply_to=prompt).answer()).text
