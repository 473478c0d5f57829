import asyncio

import pytest
from telegram import InlineKeyboardButton, InlineKeyboardMarkup, InlineQueryResultArticle
from telegram import InputTextMessageContent as TextContent
from telegram.error import BadRequest

KEYBOARD = InlineKeyboardMarkup([[InlineKeyboardButton("More", callback_data="more")]])


def article(name, keyboard=None):
    return InlineQueryResultArticle(name, name, TextContent(f"A {name}"), reply_markup=keyboard)


@pytest.fixture
def next_update(bot):
    async def poll():
        update = (await bot.get_updates(timeout=30))[-1]
        await bot.get_updates(offset=update.update_id + 1)
        return update

    return poll


async def test_a_press_is_answered_once(bot, next_update, ann):
    await bot.send_message(ann.id, "Beagle", reply_markup=KEYBOARD)
    pressing = asyncio.create_task(ann.press(await ann.chat.next(), "More"))
    query = (await next_update()).callback_query
    assert (query.data, query.message.text) == ("more", "Beagle")
    await query.answer("Not yours", show_alert=True)
    toast = await pressing
    assert (toast.text, toast.alert) == ("Not yours", True)
    with pytest.raises(BadRequest, match="too old"):
        await query.answer()


async def test_a_late_answer_is_refused(sandbox, next_update, ann):
    sandbox.switches.inline_deadline = -1
    with pytest.raises(TimeoutError, match="inline query"):
        await ann.inline("pug", within=0)
    with pytest.raises(BadRequest, match="too old"):
        await (await next_update()).inline_query.answer([])


@pytest.mark.parametrize("personal", [False, True])
async def test_the_inline_cache_is_shared_unless_personal(sandbox, next_update, ann, personal):
    asking = asyncio.create_task(ann.inline())
    await (await next_update()).inline_query.answer([article("Ann's")], is_personal=personal)
    assert (await asking).titles == (await ann.inline()).titles == ["Ann's"]

    asking = asyncio.create_task(sandbox.user("Bob").inline())
    if personal:
        await (await next_update()).inline_query.answer([])
    assert (await asking).titles == ([] if personal else ["Ann's"])


async def test_a_chosen_result_is_editable_only_with_a_keyboard(sandbox, bot, next_update, ann):
    asking = asyncio.create_task(ann.inline("p"))
    await (await next_update()).inline_query.answer([article("pug"), article("puli", KEYBOARD)])
    found, group = await asking, sandbox.group(ann)

    plain = found.choose(0, group)
    assert (plain.update["message"]["via_bot"]["id"], plain.inline_id) == (bot.id, None)
    shared = found.choose(1, group)
    assert await bot.edit_message_text("A Puli!", inline_message_id=shared.inline_id) is True
    assert shared.text == "A Puli!"


@pytest.mark.parametrize(
    ("results", "words"),
    [
        ([article(str(number)) for number in range(51)], "too_much"),
        ([article("pug")] * 2, "id_duplicate"),
    ],
)
async def test_bad_inline_answers(bot, results, words):
    with pytest.raises(BadRequest, match=words):
        await bot.answer_inline_query("1", results)


async def test_a_guest_is_summoned_answers_and_edits(sandbox, bot, next_update, ann, jpeg):
    bob = sandbox.user("Bob")
    summons = ann.send(sandbox.mention, reply_to=ann.send(jpeg, chat=ann.chat_with(bob)))
    message = (await next_update()).guest_message
    assert message.reply_to_message.photo
    assert message.chat.id == bob.chat.id

    sent = await bot.answer_guest_query(message.guest_query_id, article("moment"))
    await bot.edit_message_text("A pug", inline_message_id=sent.inline_message_id)
    answer = await summons.answer()
    assert answer.text == "A pug"
    assert "guest_message" in ann.send("thanks", reply_to=answer).update


def test_where_no_guest_comes(sandbox, ann):
    group = sandbox.group(ann, with_bot=False)
    group.protected = True
    assert not ann.send(sandbox.mention, chat=group).update
    group.protected = sandbox.switches.guest_mode = False
    assert not ann.send(sandbox.mention, chat=group).update
