"""From results to messages: an answer, a card, or one reply for an album."""

from collections.abc import Mapping
from functools import partial

from markupsafe import Markup
from telegram import InlineKeyboardMarkup, Message
from telegram.constants import MessageLimit

from bot import cards
from bot.combining import shows_one_dog
from bot.context import Drawing
from bot.drawing.boxes import draw_boxes
from bot.drawing.ranking import Bar, draw_card
from bot.handlers.attachments import file_for
from bot.handlers.buttons import Action, under_album, under_answer
from bot.handlers.conversation import Conversation, preview_of
from bot.labels import Label
from bot.storage.records import RequestKind, SavedResult
from bot.wording import answers
from bot.wording.breeds import name
from bot.wording.language import Language, paragraphs
from core.verdict import Doubt, Kind, Verdict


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
    elif request is RequestKind.TOP_FIVE and first.shown.subjects:
        await _top_five(conversation, first, subject or 0, reply_to)
    else:
        several = len(first.shown.subjects) > 1
        await _answer(conversation, first, subject if several else None, reply_to)


def best_breed(verdict: Verdict, subject: int = 0) -> str | None:
    """The breed whose photo goes with the answer."""
    if not verdict.subjects or verdict.subjects[subject].doubt is Doubt.UNFAMILIAR:
        return None
    return verdict.subjects[subject].breeds[0].id


async def _answer(
    conversation: Conversation, result: SavedResult, subject: int | None, reply_to: int | None
) -> Message:
    """Sends the answer about one subject or, if none is named, about the whole photo."""
    verdict, language = result.shown, conversation.language
    keyboard = under_answer(language, conversation.context.bot, result, subject)
    own = result.picture.is_own(conversation.sender)
    text = answers.answer(language, verdict, subject, own_photo=own)
    if result.parts:
        text = paragraphs(text, answers.from_photos(language, len(result.parts)))
    if verdict.kind is Kind.DOG and shows_one_dog(verdict) and not (verdict.sure or subject):
        text = paragraphs(text, answers.invitation(language, verdict.subjects[0]))
    if draw := _drawing(conversation, verdict, subject):
        sent = await _show_drawing(conversation, result, draw, text, keyboard, reply_to)
        if sent and sent.photo and _has_people(verdict, subject):
            style, history = answer_style(language, subject), conversation.storage.history
            await history.keep_card(result, subject or 0, style, sent.photo[-1].file_id)
        if sent:
            return sent
    preview = preview_of(best_breed(verdict, subject or 0))
    return await conversation.send(text, keyboard, preview=preview, reply_to=reply_to)


def answer_style(language: Language, subject: int | None) -> str:
    """The name under which an answer's own picture is kept, for sharing."""
    return f"{language.code}:{'photo' if subject is None else 'subject'}"


def _has_people(verdict: Verdict, subject: int | None) -> bool:
    meant = verdict.subjects if subject is None else [verdict.subjects[subject]]
    return any(one.kind is Kind.HUMAN for one in meant)


def _drawing(conversation: Conversation, verdict: Verdict, subject: int | None) -> Drawing | None:
    """The picture that an answer comes as. A sure dog has none, and so costs no drawing."""
    style, language = conversation.card_style, conversation.language
    if subject is None and len(verdict.subjects) > 1:
        if _has_people(verdict, subject):
            return partial(cards.group, style, verdict)
        ordered = answers.left_to_right(verdict)
        labels = [answers.subject_label(language, one) for one in ordered]
        return partial(draw_boxes, boxes=[one.box for one in ordered], labels=labels)
    if not verdict.subjects or (one := verdict.subjects[subject or 0]).sure:
        return None
    if one.doubt is Doubt.UNFAMILIAR:
        return None
    if one.kind is Kind.HUMAN:
        has_photo = style.breed_photos.has(one.breeds[0].id)
        return partial(cards.lookalike, style, one) if has_photo else None
    pictured = sum(style.breed_photos.has(guess.id) for guess in answers.candidates(one))
    return partial(cards.candidates, style, one) if pictured >= 2 else None


async def _top_five(
    conversation: Conversation, result: SavedResult, subject: int, reply_to: int | None
) -> Message:
    language, history = conversation.language, conversation.storage.history
    one = result.shown.subjects[subject]
    text = paragraphs(
        answers.top_five(language, one), answers.position(language, result.shown, subject)
    )
    keyboard = under_answer(language, conversation.context.bot, result, subject, ranked=True)
    if result.picture.may_be_shown_to(conversation.sender):
        [card] = await history.cards([result], subject, language.code)
        if card and (sent := await conversation.show(card, text, keyboard, reply_to=reply_to)):
            return sent
    bars = [
        Bar(
            name(language, guess),
            guess.probability,
            "" if isinstance(guess, Label) else language.percent(guess.probability),
        )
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
    rows = [(n, item.shown if isinstance(item, SavedResult) else item) for n, item in items.items()]
    keyboard = under_album(results, Action.TOP_FIVE if ranked else Action.OPEN_PHOTO)
    text = answers.album(conversation.language, rows, ranked=ranked)
    shown = next(filter(None, (best_breed(result.shown) for result in results.values())), None)
    return await conversation.send(
        text, keyboard if results else None, preview=preview_of(shown), reply_to=reply_to
    )


async def _show_drawing(
    conversation: Conversation,
    result: SavedResult,
    draw: Drawing,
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
