"""Looking a breed or a cross up by its name."""

from collections.abc import Sequence

from markupsafe import Markup
from telegram import InlineKeyboardMarkup, LinkPreviewOptions, Update

from bot.context import Context
from bot.handlers.buttons import about_button, in_two_rows, keyboard, known_breeds
from bot.handlers.callbacks import Alert
from bot.handlers.conversation import NO_PREVIEW, Conversation, own_language, preview_of
from bot.storage.records import Topic
from bot.wording import breeds as wording
from bot.wording import facts, guidance
from bot.wording.language import paragraphs
from core.breed_names import Match, guess_name
from core.crosses import BreedOrCross, breed_or_cross
from core.new_labels import NewLabel

CHOICES = 4


async def look_up(conversation: Conversation, name: str) -> None:
    if match := guess_name(name, conversation.language.code):
        await describe(conversation, match)
    else:
        await conversation.send(wording.not_found(conversation.language))


async def describe(conversation: Conversation, match: Match) -> None:
    """The page, or a question if the name belongs to several. A near match says that it is one."""
    language, (best, *others) = conversation.language, match.candidates[:CHOICES]
    if match.is_ambiguous:
        await ask_which(conversation, [best, *others])
        return
    page = paragraphs(wording.nearest(language) if match.near else "", facts.about(language, best))
    onward = others or facts.related(best)
    photo = best.photo if isinstance(best, NewLabel) else None
    await tell(conversation, page, [best], onward, preview_of(best.id, large=True), photo)


async def tell(
    conversation: Conversation,
    text: Markup,
    about: Sequence[BreedOrCross],
    offered: Sequence[BreedOrCross],
    preview: LinkPreviewOptions = NO_PREVIEW,
    photo: bytes | None = None,
) -> None:
    """Sends facts, and notes whose they are for a question that follows."""
    buttons = offer(conversation, offered)
    shown = await conversation.show(photo, text, buttons) if photo else None
    sent = shown or await conversation.send(text, buttons, preview=preview)
    topic = Topic(ids=tuple(one.id for one in about), message_id=sent.message_id)
    await conversation.storage.history.note_topic(conversation.sender, conversation.chat.id, topic)


async def ask_which(conversation: Conversation, found: Sequence[BreedOrCross]) -> None:
    await conversation.send(guidance.which_one(conversation.language), offer(conversation, found))


async def on_about(update: Update, context: Context) -> None:
    """Shows a breed's facts. Anyone may press this button, since it names nobody's result."""
    if context.match and (one := breed_or_cross(context.match["breed"])):
        await describe(await Conversation.of(update, context), Match((one,)))


async def on_which_breed(update: Update, context: Context) -> Alert:
    """Asks which of an answer's several breeds is meant. The chat has seen them all already."""
    assert context.match is not None
    conversation = await Conversation.of(update, context)
    result = await conversation.storage.history.result(context.match["result"])
    if result is None or result.chat_id != conversation.chat.id:
        return guidance.expired(own_language(update, context))
    await ask_which(conversation, known_breeds(result.shown))
    return None


def offer(conversation: Conversation, found: Sequence[BreedOrCross]) -> InlineKeyboardMarkup | None:
    buttons = [about_button(one.name_in(conversation.language.code), one) for one in found]
    return keyboard(*in_two_rows(buttons)) if buttons else None
