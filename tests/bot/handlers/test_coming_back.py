"""Pictures with breed photos, the collection, the quiz, settings, counts and the allow-list."""

import asyncio
import io

import pytest
from PIL import Image

from bot.storage.stats import daily_counts
from core.breeds import breeds
from core.verdict import Kind
from sandbox import Fault
from tests.dogbot.commands import dogbot
from tests.harness import (
    dog,
    forget,
    human,
    plain_photo,
    pointed_at,
    response,
    running_bot,
    subject,
    unread,
    verdict,
)

GREEN = (0, 200, 0)


@pytest.fixture
def bot_settings(sandbox, settings, tmp_path):
    for breed in "beagle", "basset-hound":
        (tmp_path / f"{breed}.jpg").write_bytes(plain_photo(GREEN))
        (tmp_path / f"{breed}.txt").write_text("Ann Author\nCC BY 4.0")
    return pointed_at(sandbox, settings, breed_photos=str(tmp_path))


def shows_a_breed_photo(message):
    colours = Image.open(io.BytesIO(message.photo)).reduce(16).getcolors(10**6)
    return sum(n for n, (r, g, b) in colours if r < 20 and g > 180 and b < 20) > 200


async def scores(user, poll):
    """Votes have a queue of their own, so the board is read until it has this user's."""
    async with asyncio.timeout(30):
        while True:
            await user.press(poll, "Scores")
            if user.name in (text := (await poll.chat.next()).text):
                return text


async def test_a_selfie_comes_back_beside_its_breed_and_is_shared_so(ann, recognizer):
    answer = await ann.send(recognizer.photo(human("beagle"))).answer()
    assert (
        answer.text == f"🙂 You look like a Beagle!\n{breeds()['beagle'].lookalike_line_in('en')}"
    )
    assert shows_a_breed_photo(answer)
    await unread(ann.chat)
    assert (await ann.inline()).choose(0).photo == answer.photo


async def test_text_serves_with_no_breed_photo_a_spoiler_or_a_sure_dog(ann, recognizer, beagle):
    for sent in (
        ann.send(recognizer.photo(human("pug"))),
        ann.send(recognizer.photo(human("beagle")), spoiler=True),
        ann.send(beagle),
    ):
        answer = await sent.answer()
        assert answer.preview_url
        assert not answer.photo


async def test_a_group_photo_and_an_unsure_dog_come_with_breed_photos(ann, recognizer):
    people = [subject(Kind.HUMAN, "beagle", box=(n / 6, 0, (n + 1) / 6, 1)) for n in range(6)]
    for outcome in verdict(*people), dog("beagle", 0.4, sure=False):
        answer = await ann.send(recognizer.photo(outcome)).answer()
        assert shows_a_breed_photo(answer)
        assert len(answer.keyboard) == 2
    await ann.press(answer, "That's right")
    assert (await ann.chat.next()).buttons == ["Beagle", "Basset Hound", "Harrier"]


async def test_the_collection_follows_corrections_and_outlives_the_history(
    ann, beagle, pug, recognizer, redis, settings
):
    assert "0 of 425" in (await response(ann.send("/collection"))).text
    for photo in beagle, beagle, recognizer.photo(human("akita")), pug:
        ann.send(photo)
    ann.send("it's a boxer")
    ann.send(beagle)
    ann.send("it's a mutt")
    await unread(ann.chat)
    await redis.delete(*await redis.keys(f"{settings.namespace}:chat:*:result:*"))
    card = await response(ann.send("/collection"))
    assert card.text.startswith("🏆 Breeds spotted: 2 of 425\nNewest: Boxer, Beagle\n")
    assert shows_a_breed_photo(card)
    await forget(ann)
    assert "0 of 425" in (await response(ann.send("/collection"))).text


async def test_a_group_plays_the_quiz_with_a_scoreboard(telegram, ann, group, redis, settings):
    bob = telegram.user("<b>Bob</b>")
    telegram.inject(Fault("sendPoll", retry_after=1))
    ann.send(f"/quiz{telegram.mention}", chat=group)
    photo, poll = await unread(group)
    [right] = poll.media["poll"]["correct_option_ids"]
    assert shows_a_breed_photo(photo)
    assert len(set(poll.options)) == 4
    assert poll.options[right] in ("Beagle", "Basset Hound")
    ann.vote(poll, (right + 1) % 4)
    await scores(ann, poll)
    bob.vote(poll, right)
    assert (await scores(bob, poll)).splitlines()[1:3] == ["🥇 <b>Bob</b> 1/1", "🥈 Ann 0/1"]
    await forget(bob)
    assert "Bob" not in await scores(ann, poll)
    await ann.press(poll, "Next")
    assert len(await unread(group)) == 2
    await forget(ann)
    assert await redis.keys(f"{settings.namespace}:chat:*:[suq]*") == []


async def test_the_quiz_says_why_it_cannot_be_played(telegram, ann, group, tmp_path):
    group.bot_may_send_photos = False
    assert "allowed" in (await response(ann.send(f"/quiz{telegram.mention}", chat=group))).text
    for photo in list(tmp_path.glob("*.jpg")):
        photo.unlink()
    assert "no breed photos" in (await response(ann.send("/quiz"))).text


async def test_settings_choose_language_and_units_until_forgotten(ann):
    panel = await ann.send("/settings").answer()
    await ann.press(panel, "in, lb")
    assert "Size: 10–13 in, 13–18 lb\n" in (await ann.send("pug").answer()).text
    await ann.press(panel, "DE")
    assert "✓ DE" in panel.buttons
    assert (await ann.inline("pug")).titles[0] == "Mops"
    await ann.press(panel, data="own:units:furlongs")
    await ann.send("/forget yes").answer()
    assert "25–33 cm" in (await ann.send("pug").answer()).text


async def test_the_day_is_counted_once_and_names_nobody(
    telegram, ann, bob, beagle, pug, recognizer, redis, bot_settings, tmp_path
):
    await redis.hset(f"{bot_settings.namespace}:chat:{bot_settings.bot_id}:user:{bob.id}", "day", 1)
    answer = await ann.send(beagle).answer()
    telegram.inject(Fault("sendMessage", retry_after=1))
    for _ in range(2):
        await ann.press(answer, "That's right")
    for sent in pug, "it's a boxer", beagle, recognizer.photo(dog("pug", 0.4, sure=False)), "zzz":
        bob.send(sent)
    await unread(bob.chat)
    [(day, counts)] = (await daily_counts(redis, bot_settings.namespace, 1)).items()
    assert not any(str(user.id) in str(counts) for user in (ann, bob))
    with dogbot(tmp_path, bot_settings, "stats", "--days", "1", "--csv") as command:
        assert await command.status() == 0
    assert command.output.splitlines() == [
        "day,users,new,returning,photos,dogs,sure,confirmed,corrected,messages,not_understood,top_breeds",
        f'{day},2,1,1,4,4,75%,25%,25%,2,1,"beagle 2, pug 1"',
    ]


async def test_an_allow_list_keeps_strangers_out(sandbox, settings, beagle, redis):
    ann, eve = sandbox.user("Ann"), sandbox.user("Eve")
    listed, other = sandbox.group(ann), sandbox.group(eve)
    settings = pointed_at(sandbox, settings, allowed_ids=f"{ann.id}, {listed.id}")
    async with running_bot(sandbox, settings):
        for sent in eve.send(beagle), eve.send(f"/help{sandbox.mention}", chat=other):
            assert f"this ID: {sent.chat.id}" in (await sent.answer()).text
        with pytest.raises(TimeoutError):
            await eve.inline("pug", within=0.5)
        assert await redis.keys(f"{settings.namespace}:chat:*{eve.id}*") == []
        for sent in ann.send("/breed pug"), eve.send(f"/breed{sandbox.mention} pug", chat=listed):
            assert "Life span" in (await sent.answer()).text
        await forget(eve)
    assert sandbox.counts["download"] == 0
