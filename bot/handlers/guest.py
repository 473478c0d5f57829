"""Guest mode: a mention in a chat that we have not joined.

We may answer once and then edit. The chat's id may denote another chat, so it is never used.
"""

from markupsafe import Markup
from telegram import LinkPreviewOptions, Message, Update
from telegram.constants import ParseMode

from bot.context import Context
from bot.handlers import messages, which_photo
from bot.handlers.attachments import file_for, is_photograph
from bot.handlers.buttons import try_it
from bot.handlers.conversation import NO_PREVIEW, own_language, preview_of
from bot.handlers.inline import article
from bot.handlers.replies import best_breed
from bot.storage.records import PhotoRef, RequestKind, SavedResult
from bot.wording import answers, guidance, notices
from bot.wording.facts import about
from bot.wording.language import paragraphs
from core.breed_names import match_name
from core.verdict import Verdict


async def on_guest_message(update: Update, context: Context) -> None:
    message, language = messages.message_of(update), own_language(update, context)
    shown = which_photo.shown_by(message)
    if not (messages.mentions_us(message) or is_photograph(message)):
        return  # every reply to our answer summons us again, even a "thanks"
    match = match_name(messages.without_our_name(message))
    if match and not (match.near or match.is_ambiguous):
        [breed] = match.candidates
        await respond(update, context, about(language, breed), preview_of(breed.id, large=True))
    elif not shown:
        await respond(update, context, guidance.ask_guest_for_photo(language, context.bot.username))
    elif picture := shown[0]:
        await _identify(update, context, message, picture)
    else:
        await respond(update, context, notices.no_still(language))


async def respond(
    update: Update, context: Context, text: Markup, preview: LinkPreviewOptions = NO_PREVIEW
) -> None:
    """Answers the query or, once it is answered, edits that answer."""
    message, language = messages.message_of(update), own_language(update, context)
    history, query_id = context.storage.history, str(message.guest_query_id)
    if placeholder := await history.placeholder(query_id):
        await context.bot.edit_message_text(
            str(text),
            inline_message_id=placeholder,
            parse_mode=ParseMode.HTML,
            link_preview_options=preview,
            reply_markup=try_it(language, context.bot),
        )
        return
    result = article(language, context.bot, "guest", text, title=context.bot.name, preview=preview)
    sent = await context.bot.answer_guest_query(query_id, result)
    await history.note_placeholder(messages.sender_of(message), query_id, sent.inline_message_id)


async def _identify(update: Update, context: Context, message: Message, picture: PhotoRef) -> None:
    language, history = own_language(update, context), context.storage.history
    # The query's deadline is short and unpublished, and the worker may be busy.
    if not await history.placeholder(str(message.guest_query_id)):
        await respond(update, context, guidance.looking(language))
    [outcome] = await context.photos.identify([file_for(picture)])
    if not isinstance(outcome, Verdict):
        await respond(update, context, notices.no_verdict(language, outcome))
        return
    asker = messages.sender_of(message)
    await history.save(SavedResult.of(asker, None, picture, outcome))
    command = messages.command_of(message)
    if command and command.name == RequestKind.TOP_FIVE and outcome.subjects:
        ranks = answers.top_five(language, outcome.subjects[0])
        text = paragraphs(ranks, answers.position(language, outcome, 0))
    else:
        text = answers.answer(language, outcome, own_photo=picture.is_own(asker))
    await respond(update, context, text, preview_of(best_breed(outcome)))
    await context.storage.stats.count_answer(asker, 1, [outcome])
