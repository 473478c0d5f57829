"""Real photos through the sandbox and one `dogbot run`: its Redis, its worker and its bot."""

import asyncio
import csv
import io
import os
import sys

import pytest
import pytest_asyncio
from PIL import ExifTags, Image, ImageOps

from core.breeds import breeds
from core.child import Child
from core.settings import Settings
from sandbox import media
from tests.harness import checked_sandbox, pointed_at, unread

pytestmark = pytest.mark.asyncio(loop_scope="module")

MODEL = "default"
FIRST_START = 840  # seconds: the model may have to be downloaded and compiled


@pytest.fixture(scope="module")
def photos(shared):
    """The test split's photos of one set, or of one breed or group within it."""
    with (shared / "photos" / "index.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]

    def first(count, **columns):
        chosen = [row for row in rows if columns.items() <= row.items()][:count]
        assert len(chosen) == count
        return [(shared / "photos" / row["path"]).read_bytes() for row in chosen]

    return first


@pytest.fixture(scope="module")
def pug(photos):
    return photos(1, set="common", breeds="pug")[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def live(folder, pug):
    settings = Settings(
        model=MODEL, data_dir=folder / "data", bot_monitor_port=0, worker_monitor_port=0
    )
    async with checked_sandbox() as sandbox:
        sandbox.switches.send_limits = True
        environment = os.environ | pointed_at(sandbox, settings, pacing=True).as_environment()
        with (folder / "log").open("wb") as log:
            run = Child(
                [sys.executable, "-m", "dogbot", "run"], env=environment, cwd=folder, output=log
            )
        try:
            async with asyncio.timeout(FIRST_START):
                while (folder / "log").read_text().count(" is ready") < 2:
                    assert run.alive, (folder / "log").read_text()
                    await asyncio.sleep(0.2)
            yield sandbox
        finally:
            run.kill()


async def test_dogs_get_their_breeds(live, photos):
    ids = ["beagle", "dalmatian", "rottweiler", "golden-retriever", "boxer", "bloodhound"]
    sent = [live.user().send(photos(1, set="common", breeds=breed)[0]) for breed in ids]
    texts = [(await message.answer()).text for message in sent]
    assert all("🐶" in text for text in texts)
    right = [breeds()[breed].name in text for breed, text in zip(ids, texts, strict=True)]
    assert sum(right) >= 5, texts


async def test_a_cameras_photos_keep_their_breeds_as_telegram_compresses_them(live, photos):
    def from_a_camera(photo):
        """Large, and stored on its side."""
        picture = ImageOps.contain(Image.open(io.BytesIO(photo)).convert("RGB"), (3000, 3000))
        exif, file = Image.Exif(), io.BytesIO()
        exif[ExifTags.Base.Orientation] = 6
        picture.rotate(90, expand=True).save(file, "JPEG", quality=95, exif=exif)
        return file.getvalue()

    ids = ["beagle", "dalmatian", "rottweiler", "golden-retriever", "boxer", "bloodhound"]
    right = 0
    for breed in ids:
        original = from_a_camera(photos(1, set="common", breeds=breed)[0])
        answer = await live.user().send(media.compressed_photo(original)).answer()
        right += breeds()[breed].name in answer.text
    assert right >= 5


async def test_a_person_looks_like_a_breed_that_may_be_named(live, photos):
    answer = await live.user().send(photos(1, set="same-person")[0]).answer()
    assert "You look like a" in answer.text
    assert any(f" {breed.name}!" in answer.text for breed in breeds().values() if breed.lookalike)


async def test_a_cat_gets_no_breed(live, photos):
    answer = await live.user().send(photos(1, set="others", group="cat")[0]).answer()
    assert "cat" in answer.text or "neither" in answer.text
    assert "%" not in answer.text


async def test_top_five_draws_a_card(live, pug):
    ann = live.user()
    await ann.send(pug).answer()
    ann.send("/top5")
    card = await ann.chat.next()
    assert "1. Pug" in card.text
    assert "\n5. " in card.text
    assert Image.open(io.BytesIO(card.photo)).format == "JPEG"


async def test_an_iphone_file_and_a_file_that_is_no_image(live, shared):
    ann = live.user()
    notes = ann.send(media.document(b"Buy kibble", "dog.jpg", "image/jpeg"))
    heic = ann.send(media.document((shared / "formats" / "pug.heic").read_bytes(), "IMG_1.HEIC"))
    assert "%" not in (await notes.answer()).text
    assert "Pug" in (await heic.answer()).text


async def test_an_album_gets_one_reply(live, photos, pug):
    ann = live.user()
    ann.send_album([pug, *photos(1, set="common", breeds="dalmatian")])
    text = (await ann.chat.next()).text
    assert text.index("Pug") < text.index("Dalmatian")
    assert await unread(ann.chat) == []


async def test_a_forwarded_photo_is_not_downloaded_again(live, pug):
    sent = live.user().send(pug)
    first = await sent.answer()
    downloads = live.counts["download"]
    assert (await live.user().forward(sent).answer()).text == first.text
    assert live.counts["download"] == downloads


@pytest.mark.parametrize("privacy_mode", [True, False])
async def test_a_group_is_answered_only_when_it_asks(live, pug, privacy_mode):
    live.switches.privacy_mode = privacy_mode
    ann, bob = live.user("Ann"), live.user("Bob")
    group = live.group(ann)
    photo = ann.send(pug, chat=group)
    assert await unread(group) == []
    bob.send(f"/breed{live.mention}", reply_to=photo)
    assert "Pug" in (await group.next()).text


async def test_inline_shares_ones_own_results_and_forgives_typos(live, pug):
    ann, bob = live.user("Ann"), live.user("Bob")
    await ann.send(pug).answer()
    await unread(ann.chat)
    assert "Pug" in (await ann.inline()).choose(0, ann.chat_with(bob)).text
    assert (await bob.inline()).results == []
    assert (await bob.inline("dalmation")).titles[0] == "Dalmatian"


async def test_a_guest_mention_names_the_breed(live, pug):
    ann = live.user()
    photo = ann.send(pug, chat=live.group(ann, with_bot=False))
    placeholder = await ann.send(live.mention, reply_to=photo).answer()
    assert "Pug" in (await placeholder.edited()).text


async def test_neither_the_token_nor_a_photo_reaches_the_disk(live, folder, pug):
    sent = live.user().send(pug)
    await sent.answer()
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert sent.media["photo"][-1]["file_id"].encode() in stored
    assert sent.photo[-200:] not in stored
    assert live.token.encode() not in stored
