import pytest

from bot.handlers.buttons import Action
from core.breeds import breeds
from sandbox import media
from tests.harness import forget, human, pointed_at, response, unread


async def picker_for(user, answer):
    await user.press(answer, "Not right")
    return await answer.chat.next()


def result_id(answer):
    return answer.button("Not right")["callback_data"].split(":")[1]


async def test_a_runner_up_can_be_picked_and_changed(ann, beagle, counts):
    answer = await ann.send(beagle).answer()
    for label, corrected in (
        ("Harrier", "harrier"),
        ("mixed", "(mix)"),
        ("Not a dog", "(not a dog)"),
    ):
        picker = await picker_for(ann, answer)
        assert ("Beagle" in picker.buttons) == (label != "Harrier")  # the way back
        await ann.press(picker, label)
        assert "Thank you" in (await picker.edited()).text
        assert picker.buttons[-1] == "✏️ Not right?"
        assert await counts() == {("scripted", "beagle", corrected): 1}


async def test_the_right_breed_can_be_searched_in_privacy_mode(
    telegram, ann, bob, group, beagle, counts
):
    photo = bob.send(beagle, chat=group)
    ann.send(f"/breed{telegram.mention}", reply_to=photo)
    await bob.press(await picker_for(bob, await photo.answer()), "Another breed")
    prompt = await group.next()
    assert prompt.forces_reply
    ann.send("poodle", reply_to=prompt)
    again = await bob.send("qqqzzz", reply_to=prompt).answer()
    assert "no dog breed" in again.text
    assert again.forces_reply
    longest = max(breeds().values(), key=lambda breed: len(breed.id))
    matches = await bob.send(longest.name, reply_to=again).answer()
    await bob.press(matches, longest.name)
    await matches.edited()
    assert await counts() == {("scripted", "beagle", longest.id): 1}
    bob.send("pug", reply_to=prompt)
    assert await unread(group) == []


async def test_a_dog_taken_for_a_person_is_counted_with_no_look_alike(ann, recognizer, counts):
    picker = await picker_for(ann, await ann.send(recognizer.photo(human())).answer())
    assert picker.buttons == ["A mixed breed", "🐕 You missed my dog", "🔎 Another breed", "Cancel"]
    await ann.press(picker, "Another breed")
    matches = await ann.send("pug", reply_to=await ann.chat.next()).answer()
    await ann.press(matches, "Pug")
    await matches.edited()
    assert await counts() == {("scripted", "(human)", "pug"): 1}


async def test_cancel_removes_the_question(telegram, ann, beagle, counts):
    picker = await picker_for(ann, await ann.send(beagle).answer())
    await ann.press(picker, "Cancel")
    await telegram.until(lambda: picker.deleted)
    assert await counts() == {}


async def test_no_button_reaches_another_users_result(
    telegram, ann, bob, open_group, beagle, counts
):
    in_private = await ann.send(beagle).answer()
    in_group = await ann.send(beagle, "/breed", chat=open_group).answer()
    anonymous = await ann.send(beagle, "/breed", chat=open_group, anonymous=True).answer()
    bobs_own = await bob.send("/help").answer()
    bobs_group = await bob.send("/help", chat=telegram.group(bob)).answer()
    sent = len(telegram.calls("send"))
    for answer in in_private, in_group, anonymous:
        for place in bobs_own, bobs_group, in_group:
            for action in Action:
                toast = await bob.press(place, data=f"{action}:{result_id(answer)}:0:pug")
                assert "for the person who asked" in toast.text
    assert await counts() == {}
    assert len(telegram.calls("send")) == sent


async def test_any_member_can_read_about_the_breed_or_ask_for_their_own_top5(
    ann, bob, open_group, beagle
):
    answer = await ann.send(beagle, "/breed", chat=open_group).answer()
    await bob.press(answer, "About")
    assert "Origin" in (await open_group.next()).text
    card = await response(bob.send("/top5", reply_to=answer))
    assert "1. Beagle" in card.text
    assert result_id(card) != result_id(answer)


async def test_malformed_button_data_does_nothing(ann, beagle, counts):
    answer = await ann.send(beagle).answer()
    own = result_id(answer)
    for data in (
        "x",
        "about:nope",
        "top5:00:0",
        f"top5:{own}:7",
        f"pick:{own}:0:99",
        f"pick:{own}:0",
    ):
        await ann.press(answer, data=data)
    await ann.press(answer, data="set:language:xx")
    assert await unread(ann.chat) == []
    assert await counts() == {}


async def test_forget_erases_the_sender_everywhere(
    ann, bob, open_group, beagle, pug, redis, settings, recognizer
):
    photo = media.photo(beagle)
    answer = await ann.send(photo).answer()
    picker = await picker_for(ann, answer)
    await ann.press(picker, "Harrier")
    await picker.edited()
    in_group = ann.send(pug, chat=open_group)
    bob.send("/breed", reply_to=in_group)
    await in_group.answer()
    await unread(open_group)

    await forget(ann)
    [only_bobs_own] = await redis.keys(f"{settings.namespace}:chat:*")
    assert only_bobs_own.decode().endswith(f":user:{bob.id}")
    assert "no longer" in (await ann.press(answer, "Top 5")).text
    assert (await ann.inline()).results == []
    looked_at = len(recognizer.seen)
    await bob.send(photo).answer()
    assert len(recognizer.seen) == looked_at + 1


async def test_top5_on_an_erased_answer_does_not_pick_another_photo(ann, beagle, pug):
    answer = await ann.send(beagle).answer()
    await forget(ann)
    ann.send(pug)
    assert "no longer" in (await ann.send("/top5", reply_to=answer).answer()).text


async def test_a_forwarded_forget_erases_nothing(ann, bob, beagle):
    await ann.send(beagle).answer()
    await ann.forward(bob.send("/forget yes")).answer()
    assert (await ann.inline()).titles == ["🐶 Beagle"]


async def test_privacy_gives_the_defaults(ann):
    text = (await ann.send("/privacy").answer()).text
    assert all(words in text for words in ("30 days", "24 hours", "Never on a disk", "/forget"))


class TestOnOneRedisServer:
    @pytest.fixture
    def bot_settings(self, sandbox, settings):
        return pointed_at(
            sandbox, settings, jobs_redis_url=None, allow_photos_on_disk=True, history_days=1
        )

    async def test_privacy_follows_the_operators_settings(self, ann):
        text = (await ann.send("/privacy").answer()).text
        assert "Results, for 1 day:" in text
        assert "Never on a disk" not in text
        assert "saved to a disk" in text
