"""Inline mode: the user's own results to share, and breed search. It runs no inference."""

from markupsafe import Markup
from telegram import (
    Bot,
    InlineQueryResult,
    InlineQueryResultArticle,
    InlineQueryResultCachedPhoto,
    InlineQueryResultsButton,
    InputTextMessageContent,
    LinkPreviewOptions,
    Update,
)
from telegram.constants import MessageLimit, ParseMode
from telegram.error import BadRequest

from bot.context import Context
from bot.handlers.buttons import SHARE_MARK, try_it
from bot.handlers.conversation import NO_PREVIEW, own_language, preview_of
from bot.handlers.replies import answer_style, best_breed
from bot.storage.records import SavedResult
from bot.wording import answers, facts
from bot.wording.language import Language
from core.breed_names import search_names
from core.breeds import Breed
from core.crosses import short_id
from core.new_labels import NewLabel

PAGE = 20


async def on_query(update: Update, context: Context) -> None:
    query, language = update.inline_query, own_language(update, context)
    assert query is not None
    bot, history, words = context.bot, context.storage.history, query.query.strip()
    start = int(query.offset) if query.offset.isdecimal() else 0
    end = start + PAGE

    async def answer(page: list[InlineQueryResult], total: int) -> None:
        await query.answer(
            page,
            # By default Telegram would serve this answer to everyone, for five minutes.
            is_personal=True,
            cache_time=0,
            # Not "": a bot with Defaults sends that as "[]", and the pages would never end.
            next_offset=str(end) if end < total else None,
            button=InlineQueryResultsButton(
                language.label("📷 Send me a photo"), start_parameter="photo"
            ),
        )

    if words and not words.startswith(SHARE_MARK):
        found = search_names(words, language.code)
        await answer([_breed(language, bot, breed) for breed in found[start:end]], len(found))
        return
    # Share's id only ever narrows the user's own history.
    wanted, _, number = words.removeprefix(SHARE_MARK).partition(":")
    subject = int(number) if number.isdecimal() else None
    results = [
        result
        for result in await history.recent(query.from_user.id)
        if len(result.shown.subjects) > (subject or 0) and result.id.startswith(wanted)
    ]
    shown = results[start:end]
    cards = await history.cards(shown, subject or 0, language.code)
    drawn = await history.cards(shown, subject or 0, answer_style(language, subject))
    photos = [
        _photo(r, subject, own, card) for r, own, card in zip(shown, drawn, cards, strict=True)
    ]
    try:
        pairs = zip(shown, photos, strict=True)
        await answer([_result(language, bot, r, subject, p) for r, p in pairs], len(results))
    except BadRequest:  # one file id that Telegram no longer takes spoils the whole answer
        await answer([_result(language, bot, r, subject, None) for r in shown], len(results))


def article(
    language: Language,
    bot: Bot,
    result_id: str,
    text: Markup,
    *,
    title: str,
    description: str | None = None,
    preview: LinkPreviewOptions = NO_PREVIEW,
) -> InlineQueryResultArticle:
    return InlineQueryResultArticle(
        result_id,
        title,
        InputTextMessageContent(str(text), ParseMode.HTML, link_preview_options=preview),
        description=description,
        reply_markup=try_it(language, bot),
    )


def _breed(language: Language, bot: Bot, breed: Breed | NewLabel) -> InlineQueryResult:
    return article(
        language,
        bot,
        short_id(breed),
        facts.about(language, breed),
        title=breed.name_in(language.code),
        description=facts.summary(language, breed),
        preview=preview_of(breed.id, large=True),
    )


def _photo(
    result: SavedResult, subject: int | None, answer: str | None, card: str | None
) -> str | None:
    """The card if one was drawn of what is shared, else the photo itself, where that is allowed."""
    picture = result.picture
    if not picture.may_be_shown_to(result.asker):
        return None
    if answer:
        return answer
    if card and (subject is not None or len(result.shown.subjects) == 1):
        return card
    return picture.file_id if picture.is_photo else None


def _result(
    language: Language, bot: Bot, result: SavedResult, subject: int | None, photo: str | None
) -> InlineQueryResult:
    verdict = result.shown
    text = answers.answer(language, verdict, subject, own_photo=False)
    title = answers.headline(
        language, verdict.subjects if subject is None else [verdict.subjects[subject]]
    )
    if photo and answers.fits(text, MessageLimit.CAPTION_LENGTH):
        return InlineQueryResultCachedPhoto(
            result.id,
            photo,
            title=title,
            caption=str(text),
            parse_mode=ParseMode.HTML,
            reply_markup=try_it(language, bot),
        )
    preview = preview_of(best_breed(verdict, subject or 0))
    return article(language, bot, result.id, text, title=title, preview=preview)
