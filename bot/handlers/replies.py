"""From results to messages: an answer, a card, or one reply for an album."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from markupsafe import Markup
from telegram import InlineKeyboardMarkup, Message
from telegram.constants import MessageLimit

from bot.handlers.attachments import file_for
from bot.handlers.buttons import Action, under_album, under_answer
from bot.handlers.conversation import Conversation, preview_of
from bot.memory.records import Result, Said, Wish
from bot.pictures import Bar, draw_boxes, draw_card
from bot.wording import answers
from bot.wording.breeds import name
from core.errors import BadImageError
from core.verdict import Kind, Verdict


async def reply(
    chat: Conversation,
    items: Mapping[int, Result | Markup],
    wish: Wish,
    *,
    subject: int | None = None,
    reply_to: int | None = None,
    last_photo: Result | None = None,
) -> None:
    """One message for `items`: results, or reasons for having none, by their place in an album."""
    results = {number: item for number, item in items.items() if isinstance(item, Result)}
    first = next(iter(items.values()))
    if len(items) > 1:
        sent = await _album(chat, items, results, wish, reply_to)
    elif not isinstance(first, Result):
        sent = await chat.send(first, reply_to=reply_to)
    elif wish is Wish.TOP_FIVE and first.verdict.subjects:
        sent = await _top_five(chat, first, subject or 0, reply_to)
    else:
        sent = await _answer(chat, first, subject, reply_to)
    if results:
        said = Said(results={n: result.id for n, result in results.items()}, subject=subject or 0)
        await chat.memory.history.note_answer(sent.chat_id, sent.message_id, said, last_photo)


def best_breed(verdict: Verdict, subject: int = 0) -> str | None:
    return verdict.subjects[subject].breeds[0].id if verdict.subjects else None


async def _answer(
    chat: Conversation, result: Result, subject: int | None, reply_to: int | None
) -> Message:
    """About one subject or, if none is named, the whole photo."""
    verdict, language = result.verdict, chat.language
    whole = subject is None
    keyboard = under_answer(
        language,
        chat.context.bot,
        result,
        subject or 0,
        numbers=Action.OPEN_SUBJECT if whole else None,
    )
    if subject is None:
        text = answers.answer(language, verdict)
    else:
        text = answers.one_subject(language, verdict.subjects[subject])
    if whole and len(verdict.subjects) > 1:
        ordered = answers.left_to_right(verdict)
        # A breed's name on a person would read as an insult once the picture is passed on.
        labels = [
            answers.subject_label(language, one) if one.kind is Kind.DOG else "" for one in ordered
        ]
        draw = partial(draw_boxes, boxes=[one.box for one in ordered], labels=labels)
        if sent := await _show_drawing(chat, result, draw, text, keyboard, reply_to):
            return sent
    preview = preview_of(best_breed(verdict, subject or 0))
    return await chat.send(text, keyboard, preview=preview, reply_to=reply_to)


async def _top_five(
    chat: Conversation, result: Result, subject: int, reply_to: int | None
) -> Message:
    language, history = chat.language, chat.memory.history
    one = result.verdict.subjects[subject]
    text = answers.top_five(language, one)
    keyboard = under_answer(
        language, chat.context.bot, result, subject, numbers=Action.TOP_FIVE, ranked=True
    )
    [card] = await history.cards([result], subject, language.code)
    if card and (sent := await chat.show(card, text, keyboard, reply_to=reply_to)):
        return sent
    bars = [
        Bar(name(language, guess), guess.probability, language.percent(guess.probability))
        for guess in one.breeds[: answers.TOP]
    ]
    draw = partial(draw_card, title=answers.top_five_title(language, one), bars=bars, box=one.box)
    sent = await _show_drawing(chat, result, draw, text, keyboard, reply_to)
    if sent is None:
        return await chat.send(
            text, keyboard, preview=preview_of(one.breeds[0].id), reply_to=reply_to
        )
    if sent.photo:  # a redone update gets back whatever its first run sent
        await history.keep_card(result, subject, language.code, sent.photo[-1].file_id)
    return sent


async def _album(
    chat: Conversation,
    items: Mapping[int, Result | Markup],
    results: Mapping[int, Result],
    wish: Wish,
    reply_to: int | None,
) -> Message:
    ranked = wish is Wish.TOP_FIVE
    rows = [(n, item.verdict if isinstance(item, Result) else item) for n, item in items.items()]
    keyboard = under_album(results, Action.TOP_FIVE if ranked else Action.OPEN_PHOTO)
    text = answers.album(chat.language, rows, ranked=ranked)
    shown = next(filter(None, (best_breed(result.verdict) for result in results.values())), None)
    return await chat.send(
        text, keyboard if results else None, preview=preview_of(shown), reply_to=reply_to
    )


async def _show_drawing(
    chat: Conversation,
    result: Result,
    draw: Callable[[bytes], bytes],
    caption: Markup,
    keyboard: InlineKeyboardMarkup,
    reply_to: int | None,
) -> Message | None:
    """None where text has to serve instead."""
    if result.picture.concealed or not answers.fits(caption, MessageLimit.CAPTION_LENGTH):
        return None
    photo = await chat.context.photos.download(file_for(result.picture))
    if photo is None:
        return None
    try:
        drawing = await asyncio.to_thread(draw, photo)
    except BadImageError:
        return None
    return await chat.show(drawing, caption, keyboard, reply_to=reply_to)
