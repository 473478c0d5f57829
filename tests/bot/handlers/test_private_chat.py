import io

import pytest
from PIL import Image

from bot import cards
from bot.breed_photos import BreedPhotos
from bot.wording.language import get_language
from core.breeds import LANGUAGES, breeds
from core.errors import ImageFault
from core.verdict import WHOLE_PHOTO, Guess, Kind, NotADog, Subject
from sandbox import media
from tests.harness import dog, human, response, subject, unread, verdict

BUTTONS = ["📊 Top 5", "📖 About", "📤 Share", "✅ That's right!", "✏️ Not right?"]
SCENE = verdict(
    subject(Kind.DOG, "pug", box=(0.6, 0.2, 0.9, 0.9)),
    subject(Kind.HUMAN, "akita", box=(0.1, 0.1, 0.4, 0.9)),
)


async def test_a_dog_gets_its_breed_buttons_and_a_preview(ann, beagle):
    answer = await ann.send(beagle).answer()
    assert answer.text.startswith("🐶 That's a Beagle! I'm 94% sure.")
    assert answer.buttons == BUTTONS
    assert answer.preview_url == breeds()["beagle"].photo_page
    assert answer.preview_url.startswith("https://commons.wikimedia.org/wiki/File:")


async def test_a_breed_with_no_commons_photo_gets_no_preview(ann, recognizer):
    unpictured = next(breed for breed in breeds().values() if breed.photo_page is None)
    assert (await ann.send(recognizer.photo(dog(unpictured.id))).answer()).preview_url is None


async def test_a_person_gets_a_look_alike_and_a_cat_no_breed(ann, recognizer):
    assert (
        "You look like an Akita!"
        in (await ann.send(recognizer.photo(human("akita"))).answer()).text
    )
    cat = await ann.send(recognizer.photo(verdict(not_a_dog=NotADog.CAT))).answer()
    assert "a cat" in cat.text
    assert (cat.buttons, cat.preview_url) == (["✏️ Not right?"], None)
    assert "a cat" in (await response(ann.send("/top5"))).text


async def test_a_model_folders_own_breed_is_named_with_no_facts(ann, recognizer):
    names = "<b>Rex</b> & example.com", "ü" * 200
    guesses = [Guess(id=name, name=name, probability=0.4) for name in names]
    own = verdict(Subject(kind=Kind.DOG, box=WHOLE_PHOTO, sure=True, breeds=guesses))
    answer = await ann.send(recognizer.photo(own)).answer()
    assert answer.text == "🐶 That's a <b>Rex</b> & example.com! I'm 40% sure."
    assert answer.preview_url is None
    assert "📖 About" not in answer.buttons
    await ann.press(answer, "Not right")
    picker = await ann.chat.next()
    await ann.press(picker, "üü")
    assert "Thank you" in (await picker.edited()).text


@pytest.mark.parametrize(
    ("sent", "looked_at"),
    [((2600, 1300), (800, 400)), ((300, 1500), (160, 800)), ((759, 500),) * 2],
)
async def test_the_smallest_size_of_800_px_is_downloaded(ann, recognizer, sent, looked_at):
    sizes = media.photo(recognizer.photo(dog(), sent)).fields["photo"]
    await ann.send(media.Media({"photo": sizes[::-1]})).answer()
    assert [Image.open(io.BytesIO(photo)).size for photo in recognizer.seen] == [looked_at]


async def test_files_stickers_and_stills_are_looked_at(ann, beagle, pug):
    for attachment in (
        media.document(beagle, "IMG.HEIC", "application/octet-stream"),
        media.document(beagle, None, None),
        media.document(beagle, "a.txt", "text/plain", thumbnail=pug),
        media.document(b"a film", "a.mov", "video/quicktime", thumbnail=beagle),
        *(media.sticker(beagle, motion) for motion in ("still", "animated", "video")),
        media.video(beagle),
        media.video(pug, cover=beagle),
        media.animation(beagle),
        media.live_photo(beagle),
    ):
        assert "Beagle" in (await ann.send(attachment).answer()).text, attachment


async def test_what_cannot_be_looked_at_gets_its_reason(telegram, ann, beagle, recognizer):
    for attachment, reason in (
        (media.video(None), "no still"),
        (media.animation(None), "no still"),
        (media.sticker(beagle, "animated", thumbnail=False), "no still"),
        (media.document(bytes(21 * 2**20)), "over 20 MB"),
    ):
        assert reason in (await ann.send(attachment).answer()).text
    assert telegram.counts["download"] == 0
    for attachment, reason in (
        (media.document(b"%PDF-1.7", "a.jpg", "image/jpeg"), "isn't an image"),
        (recognizer.photo(ImageFault.DAMAGED), "damaged"),
        (recognizer.photo(ImageFault.TOO_MANY_PIXELS), "too many pixels"),
    ):
        assert reason in (await ann.send(attachment).answer()).text


async def test_anything_else_is_told_what_to_send(ann):
    place = {"location": {"latitude": 1.0, "longitude": 2.0}}
    for sent in (
        ann.send("hello"),
        ann.send(media.voice()),
        ann.send("/bark"),
        ann.send("", extras=place),
    ):
        assert "Send me a photo" in (await sent.answer()).text


async def test_edits_service_messages_and_other_bots_commands_get_nothing(ann, beagle):
    photo = ann.send(beagle)
    await photo.answer()
    ann.edit(photo, "/top5")
    ann.send("/top5@some_other_bot")
    ann.send("", extras={"pinned_message": photo.to_json()})
    assert await unread(ann.chat) == []


async def test_top5_finds_its_photo_four_ways(telegram, ann, beagle, pug, recognizer):
    first = ann.send(beagle)
    answer = await first.answer()
    captioned = await ann.send(pug, "/top5 🐶🐶").answer()
    of_last = await response(ann.send("/top5"))
    of_answer = await response(ann.send("/top5", reply_to=answer))
    of_card = await response(ann.send("/top5", reply_to=of_answer))
    ann.send("/TOP5" + telegram.mention.upper(), reply_to=first)
    of_photo = await ann.chat.next()
    cards = captioned, of_last, of_answer, of_card, of_photo
    best = [card.text.splitlines()[1] for card in cards]
    assert best == ["1. Pug (94%)"] * 2 + ["1. Beagle (94%)"] * 3
    assert all(card.photo and card.text.count("%") == 5 for card in cards)
    assert [card.reply_to is first for card in cards] == [False] * 2 + [True] * 3
    assert len(recognizer.seen) == 2


async def test_top5_with_no_photo_asks_for_one_and_remembers_why(ann, beagle):
    request = await response(ann.send("/top5"))
    assert request.forces_reply
    assert "Top 5" in (await ann.send(beagle, reply_to=request).answer()).text


async def test_top5_does_not_pass_over_a_failed_photo(ann, beagle, recognizer):
    ann.send(beagle)
    ann.send(recognizer.photo(ImageFault.DAMAGED))
    assert "damaged" in (await response(ann.send("/top5"))).text


async def test_the_card_is_drawn_once(telegram, ann, beagle):
    answer = await ann.send(beagle).answer()
    await ann.press(answer, "Top 5")
    card = await ann.chat.next()
    assert card.reply_to is answer.reply_to
    downloads = telegram.counts["download"]
    await ann.press(answer, "Top 5")
    assert (await ann.chat.next()).photo == card.photo
    assert telegram.counts["download"] == downloads


async def test_several_subjects_get_numbered_boxes_and_a_button_each(ann, recognizer):
    photo = recognizer.photo(SCENE)
    answer = await ann.send(photo).answer()
    style = cards.CardStyle(get_language("en"), BreedPhotos(None), ann.state.mention)
    assert answer.photo == cards.group(style, SCENE, photo)
    assert answer.text.splitlines()[1:] == [
        "1. 🙂 Someone who looks like an Akita",
        "2. 🐶 Pug (94%)",
    ]
    assert answer.buttons == ["🙂 1", "🐶 2", "📤 Share", "📊 Top 5", "📖 About", "✏️ Not right?"]
    await ann.press(answer, "🙂 1")
    person = await ann.chat.next()
    assert "You look like an Akita!" in person.text
    await ann.press(person, "Top 5")
    assert (await ann.chat.next()).text.startswith("🙂 Top 5 look-alikes\n1. Akita")


@pytest.mark.parametrize("hidden_by", ["spoiler", "protection"])
async def test_a_hidden_photo_is_never_shown_again(ann, recognizer, hidden_by):
    ann.chat.protected = hidden_by == "protection"
    answer = await ann.send(recognizer.photo(SCENE), spoiler=hidden_by == "spoiler").answer()
    ranks = await response(ann.send("/top5"))
    assert "2. 🐶 Pug" in answer.text
    assert "1. Pug" in ranks.text
    assert (answer.photo, ranks.photo) == (None, None)
    assert [result["type"] for result in (await ann.inline()).results] == ["article"]


async def test_an_album_gets_one_reply(telegram, ann, beagle, pug, recognizer):
    telegram.switches.albums_in_order = False
    cat = recognizer.photo(verdict(not_a_dog=NotADog.CAT))
    items = ann.send_album([beagle, cat, media.video(None), pug])
    answer = await items[0].answer()
    starts = ["1. 🐶 Beagle (94%)", "2. 🐱", "3. 🎞", "4. 🐶 Pug (94%)"]
    assert all(map(str.startswith, answer.text.splitlines()[1:], starts, strict=False))
    assert answer.buttons == ["🐶 1", "🔍 2", "🐶 4"]
    assert await unread(ann.chat) == []
    await ann.press(answer, "🐶 4")
    assert (await items[3].answer()).buttons == BUTTONS
    ranks = await response(ann.send("/top5", reply_to=answer))
    assert ranks.text.count("%") == 10
    assert "4. 🐶 Pug (94%), Basset Hound" in ranks.text


async def test_an_answer_stays_in_its_private_topic(ann, beagle):
    topic = ann.chat.open_topic("Walks", ann)
    assert (await ann.send(beagle, topic=topic).answer()).topic is topic


async def test_me_looks_at_the_profile_picture(ann, recognizer):
    assert (await ann.send("/me").answer()).forces_reply
    ann.set_profile_photo(recognizer.photo(human("pug")))
    assert "You look like a Pug!" in (await ann.send("/me").answer()).text
    assert "look-alikes" in (await response(ann.send("/top5"))).text


async def test_a_breed_is_found_by_button_name_nickname_or_typo(ann, beagle):
    await ann.press(await ann.send(beagle).answer(), "About")
    facts = await ann.chat.next()
    assert all(word in facts.text for word in ("Beagle", "Origin", "Group", "Size", "Life span"))
    assert facts.preview_url == breeds()["beagle"].photo_page
    for words, breed in (
        ("/breed sausage dog", "Dachshund"),
        ("/breed rotweiller", "The nearest name that I know:\n\nRottweiler"),
        ("Shiba inu", "Shiba Inu"),
    ):
        assert (await ann.send(words).answer()).text.startswith(f"{breed}\n")
    assert (await ann.send("weimereiner").answer()).buttons[0] == "Weimaraner"
    assert len((await ann.send("/breed spaniel").answer()).buttons) == 4
    assert "no dog breed by that name" in (await ann.send("/breed <qqq>&zzz").answer()).text


async def test_the_answer_is_in_the_users_language(telegram, beagle):
    for code, words in (
        ("de", "Da bin ich mir"),
        ("uk", "Упевнений"),
        ("fr", "sure"),
        (None, "sure"),
    ):
        answer = await telegram.user("Guest", language=code).send(beagle).answer()
        assert words in answer.text
        assert breeds()["beagle"].name_in(code).lower() in answer.text.lower()


async def test_start_and_help_explain_the_bot(telegram, ann):
    for command in "/start", "/start photo", "/help":
        text = (await ann.send(command).answer()).text
        assert all(word in text for word in ("photo", "/top5", "/privacy", telegram.mention))


async def test_menus_and_descriptions_are_published_in_every_language(telegram, ann, group):
    await telegram.until(lambda: telegram.counts["setMyShortDescription"] == len(LANGUAGES))
    private = {code: telegram.menu(ann.chat, code) for code in LANGUAGES}
    assert len({str(menu) for menu in private.values()}) == len(LANGUAGES)
    assert telegram.menu(ann.chat, "fr") == private["en"]
    assert "top5" in str(private["en"])
    assert "settings" in str(private["en"])
    assert "collection" not in str(telegram.menu(group, "en"))
    assert "settings" in str(telegram.menu(group, "uk"))
    descriptions = {call.params["description"] for call in telegram.calls("setMyDescription")}
    assert len(descriptions) == len(LANGUAGES)
