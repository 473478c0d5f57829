"""What follows an answer: questions, corrections in words, and more photos of the dog."""

import pytest

from core.verdict import Doubt, Kind
from tests.harness import dog, response, subject, unread, verdict


async def says(user, text, **options):
    return (await response(user.send(text, **options))).text


async def test_questions_are_about_the_last_dog_or_breed(ann, beagle):
    assert "Which breed?" in await says(ann, "do they shed?")
    await ann.send(beagle).answer()
    assert "Beagle: 33–38 cm, 9–14 kg (13–15 in, 20–31 lb)" in await says(
        ann, "how big will he get?"
    )
    assert "Pug: 13–15 years" in await says(ann, "how long do pugs live")
    assert "Pug: high" in await says(ann, "do they shed?")
    assert "I don't know that" in await says(ann, "is he good with kids?")
    assert "Aidi: I don't know" in await says(ann, "how long does an aidi live?")
    assert "1. Beagle" in await says(ann, "top 5")
    assert "Any time" in await says(ann, "thanks!")
    assert "/quiz" in await says(ann, "help")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("tell me about huskies", "Siberian Husky\n"),
        ("labrador vs golden", "🟠 Labrador Retriever\n🔵 Golden Retriever"),
        ("corgi", "Which one"),
        ("/breed лайка", "Which one"),
        ("malamoot", "The nearest name that I know:\n\nAlaskan Malamute"),
        ("/breed cat", "no dog breed"),
        ("/breed mestizo", "One of a kind"),
        ("my dog is a lab mix", "One of a kind"),
        ("goldendoodle", "Golden Retriever and Poodle"),
        ("do cavapoos shed?", "Poodle: low"),
        ("irish wolfhound", "at least 76 cm, at least 48 kg"),
    ],
)
async def test_a_breed_can_be_asked_about_with_no_photo(ann, text, words):
    assert words in await says(ann, text)


async def test_a_correction_changes_the_result_its_card_and_its_share(ann, beagle, counts):
    answer = await ann.send(beagle).answer()
    before = await response(ann.send("/top5"))
    assert "What is it really?" in await says(ann, "wrong")
    question = await response(ann.send("he's a corgi"))
    await ann.press(question, "Pembroke")
    assert await counts() == {("scripted", "beagle", "pembroke-welsh-corgi"): 1}
    assert "Puggle" in await says(ann, "not a beagle, he's a puggle")
    assert await counts() == {("scripted", "beagle", "puggle"): 1}
    offered = await ann.inline(answer.button("Share")["switch_inline_query"])
    assert offered.titles == ["🐶 Puggle"]
    assert offered.choose(0).photo != before.photo
    for asked_again in ann.send("/top5"), ann.send("/top5", reply_to=answer.reply_to):
        await unread(asked_again.chat)
        card = ann.chat.bot_messages[-1]
        assert card.text.splitlines()[1:3] == ["1. Puggle ✓ (as I was told)", "2. Beagle (94%)"]
        assert card.photo != before.photo


async def test_a_question_corrects_nothing(ann, beagle, counts):
    await ann.send(beagle).answer()
    for text in "is he a pug?", "he's a pug?", "what is a pug", "my friend has a pug":
        assert "changed" not in await says(ann, text)
    assert await counts() == {}


async def test_in_a_group_replies_are_answered_and_only_the_owner_corrects(
    telegram, ann, bob, open_group, beagle, counts
):
    answer = await ann.send(beagle, "/breed", chat=open_group).answer()
    fact = await response(bob.send("how long do they live?", reply_to=answer))
    assert "Beagle: 10–15 years" in fact.text
    assert "Beagle: high" in await says(bob, "are they active?", reply_to=fact)
    assert "Pug: high" in await says(bob, f"{telegram.mention} do pugs shed?", chat=open_group)
    for chatter in "it's a pug", "see you at six?", "wrong":
        bob.send(chatter, reply_to=answer)
    bob.send("do pugs shed?", chat=open_group)
    assert (await unread(open_group), await counts()) == ([], {})
    assert "Pug" in await says(ann, "it's a pug", reply_to=answer)
    assert await counts() == {("scripted", "beagle", "pug"): 1}


async def test_words_about_several_dogs_ask_which(ann, recognizer, counts):
    left, right = (0, 0, 0.4, 1), (0.5, 0, 1, 1)
    two = verdict(subject(Kind.DOG, "pug", box=right), subject(Kind.DOG, "akita", box=left))
    await ann.send(recognizer.photo(two)).answer()
    await ann.press(await response(ann.send("that's a shiba inu")), "Akita")
    assert await counts() == {("scripted", "akita", "shiba-inu"): 1}


async def test_an_album_of_one_dog_gets_one_verdict_which_can_be_undone(ann, recognizer):
    guesses = ("akita", 0.3), ("harrier", 0.5), ("harrier", 0.4)
    photos = [recognizer.photo(dog(breed, share, sure=False)) for breed, share in guesses]
    answer = await ann.send_album(photos)[0].answer()
    assert "• Harrier (34%)" in answer.text
    assert "Photos combined: 3" in answer.text
    assert len(answer.keyboard) == 2
    await ann.press(answer, "Different dogs?")
    assert (await ann.chat.next()).buttons == ["🐶 1", "🐶 2", "🐶 3"]


async def test_a_photo_in_reply_to_an_unsure_answer_is_combined(ann, bob, open_group, recognizer):
    unsure = recognizer.photo(dog("akita", 0.45, sure=False))
    first = await ann.send(unsure, "/breed", chat=open_group).answer()
    assert "another photo of this dog, closer or from the side" in first.text
    clear, other = recognizer.photo(dog("akita")), recognizer.photo(dog("samoyed"))
    second = await ann.send(clear, reply_to=first).answer()
    assert "That's an Akita!" in second.text
    assert "Photos combined: 2" in second.text
    for sent in ann.send(other, reply_to=first), bob.send(clear, reply_to=first):
        assert "combined" not in (await sent.answer()).text


async def test_questions_after_a_named_cross_are_about_its_parents(ann, recognizer):
    seen = subject(Kind.DOG, "chihuahua", 0.4, sure=False)
    puggle = seen.model_copy(update={"doubt": Doubt.MIX, "cross": "puggle"})
    assert "Puggle" in (await ann.send(recognizer.photo(verdict(puggle))).answer()).text
    shedding = await says(ann, "do they shed?")
    assert "Pug: high" in shedding
    assert "Chihuahua" not in shedding
