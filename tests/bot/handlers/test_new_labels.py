"""Labels that the operator's own model adds to the catalogue."""

import json

import pytest

from core.new_labels import set_new_labels
from core.verdict import WHOLE_PHOTO, Doubt, Guess, Kind, Subject
from tests.harness import plain_photo, pointed_at, subject, verdict

LONG = "Собака из нашего приюта на улице Зелёной"
LABELS = [
    {"id": "beagle", "name": "Beagle"},
    {"id": "potcake", "name": "Potcake", "description": "From <b>Nassau</b>", "photo": "p.jpg"},
    {"id": LONG.lower().replace(" ", "-"), "name": LONG, "photo": "gone.jpg"},
]


@pytest.fixture
def bot_settings(sandbox, settings, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"breeds": LABELS}))
    (tmp_path / "p.jpg").write_bytes(plain_photo())
    yield pointed_at(sandbox, settings, model=str(tmp_path))
    set_new_labels([])


async def test_its_page_has_its_description_and_its_photo(ann):
    page = await ann.send("/breed potcakes").answer()
    assert page.text == "Potcake\nFrom <b>Nassau</b>"
    assert page.photo
    assert "Potcake: I don't know" in (await ann.send("how big is it?").answer()).text
    assert "know no facts" in (await ann.send(f"/breed {LONG}").answer()).text


async def test_inline_search_finds_it(ann):
    assert (await ann.inline("potc")).titles == ["Potcake"]
    assert (await ann.inline("приют")).titles[0] == LONG


async def test_an_answer_leads_to_its_page(ann, recognizer):
    guesses = [Guess(id="potcake", name="Potcake", probability=0.95)]
    dog = Subject(kind=Kind.DOG, box=WHOLE_PHOTO, sure=True, breeds=guesses)
    await ann.press(await ann.send(recognizer.photo(verdict(dog))).answer(), "About")
    assert "Nassau" in (await ann.chat.next()).text


async def test_a_dog_can_be_corrected_to_it(ann, beagle, counts):
    await ann.press(await ann.send(beagle).answer(), "Not right?")
    await ann.press(await ann.chat.next(), "Another breed")
    matches = await ann.send("собака из нашего", reply_to=await ann.chat.next()).answer()
    await ann.press(matches, LONG)
    assert LONG in (await matches.edited()).text
    assert await counts() == {("scripted", "beagle", LABELS[2]["id"]): 1}


async def test_an_unfamiliar_dog_is_given_no_breed(ann, recognizer):
    dog = subject(Kind.DOG, "american-pit-bull-terrier", 0.99, sure=False)
    photo = recognizer.photo(verdict(dog.model_copy(update={"doubt": Doubt.UNFAMILIAR})))
    answer = await ann.send(photo).answer()
    assert answer.text.startswith("🐶 Unknown breed. This dog is unlike the breeds")
    assert "Pit Bull" not in answer.text
    assert not any("About" in button for button in answer.buttons)
