"""Looking a breed up by its name."""

from collections.abc import Sequence

from telegram import InlineKeyboardMarkup, Update

from bot.context import Context
from bot.handlers.buttons import about_button, in_rows, keyboard, known_breeds
from bot.handlers.callbacks import Alert
from bot.handlers.conversation import Conversation, own_language, preview_of
from bot.wording import breeds as wording
from bot.wording import guidance
from core.breed_search import search_breeds
from core.breeds import Breed, breeds, match_breed

OTHER_MATCHES = 4
LONGEST_GREETING = 4  # "hi" and "hola" are also how some breeds' names begin


async def look_up(conversation: Conversation, name: str) -> None:
    """The best match, with buttons for the next ones unless the name was exact."""
    if breed := match_breed(name):
        await _describe(conversation, breed)
    elif found := search_breeds(name, conversation.language.code):
        await _describe(conversation, *found[: 1 + OTHER_MATCHES])
    else:
        await conversation.send(wording.not_found(conversation.language))


async def guess_at(conversation: Conversation, text: str) -> None:
    """Answers stray text. It may be no breed's name, so near matches are only offered."""
    if breed := match_breed(text):
        await _describe(conversation, breed)
    else:
        near = (
            search_breeds(text, conversation.language.code) if len(text) > LONGEST_GREETING else []
        )
        await conversation.send(
            guidance.what_to_send(conversation.language), _offer(conversation, near[:OTHER_MATCHES])
        )


async def on_about(update: Update, context: Context) -> None:
    """Shows a breed's facts. Anyone may press this button, since it names nobody's result."""
    if context.match and (breed := breeds().get(context.match["breed"])):
        await _describe(await Conversation.of(update, context), breed)


async def on_which_breed(update: Update, context: Context) -> Alert:
    """Asks which of an answer's several breeds is meant. The chat has seen them all already."""
    assert context.match is not None
    conversation = await Conversation.of(update, context)
    result = await conversation.storage.history.result(context.match["result"])
    if result is None or result.chat_id != conversation.chat.id:
        return guidance.expired(own_language(update))
    choices = _offer(conversation, known_breeds(result.verdict))
    await conversation.send(guidance.which_one(conversation.language), choices)
    return None


async def _describe(conversation: Conversation, breed: Breed, *others: Breed) -> None:
    facts = wording.about(conversation.language, breed)
    await conversation.send(
        facts, _offer(conversation, others), preview=preview_of(breed.id, large=True)
    )


def _offer(conversation: Conversation, found: Sequence[Breed]) -> InlineKeyboardMarkup | None:
    buttons = [about_button(breed.name_in(conversation.language.code), breed) for breed in found]
    return keyboard(*in_rows(buttons, 1)) if buttons else None
