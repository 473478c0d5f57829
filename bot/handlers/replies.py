"""From results to messages: an answer, a card, or one reply for an album."""

from collections.abc import Callable, Mapping
from functools import partial

from markupsafe import Markup
from telegram import InlineKeyboardMarkup, Message
from telegram.constants import MessageLimit

from bot.drawing import Bar, draw_boxes, draw_card
from bot.handlers.attachments import file_for
from bot.handlers.buttons import Action, under_album, under_answer
from bot.handlers.conversation import Conversation, preview_of
from bot.storage.records import RequestKind, SavedResult
from bot.wording import answers
from bot.wording.breeds import name
from bot.wording.language import paragraphs
from core.verdict import Kind, Verdict


async def reply(
    conversation: Conversation,
    items: Mapping[int, SavedResult | Markup],
    request: RequestKind,
    *,
    subject: int | None = None,
    reply_to: int | None = None,
) -> None:
    """One message for `items`: results, or reasons for having none, by their place in an album.

    It is attached to the first result's photo, unless `reply_to` names another.
    """
    results = {number: item for number, item in items.items() if isinstance(item, SavedResult)}
    reply_to = reply_to or next(map(conversation.photo_of, results.values()), None)
    first = next(iter(items.values()))
    if len(items) > 1:
        await _album(conversation, items, results, request, reply_to)
    elif not isinstance(first, SavedResult):
        await conversation.send(first, reply_to=reply_to)
    elif request is RequestKind.TOP_FIVE and first.verdict.subjects:
        await _top_five(conversation, first, subject or 0, reply_to)
    else:
        several = len(first.verdict.subjects) > 1
        await _answer(conversation, first, subject if several else None, reply_to)


def best_breed(verdict: Verdict, subject: int = 0) -> str | None:
    return verdict.subjects[subject].breeds[0].id if verdict.subjects else None


async def _answer(
    conversation: Conversation, result: SavedResult, subject: int | None, reply_to: int | None
) -> Message:
    """Sends the answer about one subject or, if none is named, about the whole photo."""
    verdict, language = result.verdict, conversation.language
    keyboard = under_answer(language, conversation.context.bot, result, subject)
    own = result.picture.is_own(conversation.sender)
    text = answers.answer(language, verdict, subject, own_photo=own)
    if subject is None and len(verdict.subjects) > 1:
        ordered = answers.left_to_right(verdict)
        # A breed's name on a person would read as an insult once the picture is passed on.
        labels = [
            answers.subject_label(language, one) if one.kind is Kind.DOG else "" for one in ordered
        ]
        draw = partial(draw_boxes, boxes=[one.box for one in ordered], labels=labels)
        if sent := await _show_drawing(conversation, result, draw, text, keyboard, reply_to):
            return sent
    preview = preview_of(best_breed(verdict, subject or 0))
    return await conversation.send(text, keyboard, preview=preview, reply_to=reply_to)


async def _top_five(
    conversation: Conversation, result: SavedResult, subject: int, reply_to: int | None
) -> Message:
    language, history = conversation.language, conversation.storage.history
    one = result.verdict.subjects[subject]
    text = paragraphs(
        answers.top_five(language, one), answers.position(language, result.verdict, subject)
    )
    keyboard = under_answer(language, conversation.context.bot, result, subject, ranked=True)
    if result.picture.may_be_shown_to(conversation.sender):
        [card] = await history.cards([result], subject, language.code)
        if card and (sent := await conversation.show(card, text, keyboard, reply_to=reply_to)):
            return sent
    bars = [
        Bar(name(language, guess), guess.probability, language.percent(guess.probability))
        for guess in one.breeds[: answers.TOP]
    ]
    draw = partial(draw_card, title=answers.top_five_title(language, one), bars=bars, box=one.box)
    sent = await _show_drawing(conversation, result, draw, text, keyboard, reply_to)
    if sent is None:
        return await conversation.send(
            text, keyboard, preview=preview_of(one.breeds[0].id), reply_to=reply_to
        )
    if sent.photo:  # a redone update gets back whatever its first run sent
        await history.keep_card(result, subject, language.code, sent.photo[-1].file_id)
    return sent


async def _album(
    conversation: Conversation,
    items: Mapping[int, SavedResult | Markup],
    results: Mapping[int, SavedResult],
    request: RequestKind,
    reply_to: int | None,
) -> Message:
    ranked = request is RequestKind.TOP_FIVE
    rows = [
        (n, item.verdict if isinstance(item, SavedResult) else item) for n, item in items.items()
    ]
    keyboard = under_album(results, Action.TOP_FIVE if ranked else Action.OPEN_PHOTO)
    text = answers.album(conversation.language, rows, ranked=ranked)
    shown = next(filter(None, (best_breed(result.verdict) for result in results.values())), None)
    return await conversation.send(
        text, keyboard if results else None, preview=preview_of(shown), reply_to=reply_to
    )


async def _show_drawing(
    conversation: Conversation,
    result: SavedResult,
    draw: Callable[[bytes], bytes],
    caption: Markup,
    keyboard: InlineKeyboardMarkup,
    reply_to: int | None,
) -> Message | None:
    """Draws on the photo and sends it. Returns None where text has to serve instead."""
    allowed = result.picture.may_be_shown_to(conversation.sender)
    if not allowed or not answers.fits(caption, MessageLimit.CAPTION_LENGTH):
        return None
    drawing = await conversation.context.photos.draw_on(file_for(result.picture), draw)
    if drawing is None:
        return None
    return await conversation.show(drawing, caption, keyboard, reply_to=reply_to)
