"""Looking a breed up by its name."""

from collections.abc import Sequence

from telegram import InlineKeyboardMarkup, Update

from bot.handlers.buttons import about_button, in_rows, keyboard
from bot.handlers.conversation import Conversation, preview_of
from bot.handlers.presses import query_of
from bot.services import Context
from bot.wording import breeds as wording
from bot.wording import guidance
from core.breed_search import search_breeds
from core.breeds import Breed, breeds, match_breed

OTHER_MATCHES = 4
LONGEST_GREETING = 4  # "hi" and "hola" are also how some breeds' names begin


async def look_up(chat: Conversation, name: str) -> None:
    """The best match, with buttons for the next ones unless the name was exact."""
    if breed := match_breed(name):
        await _describe(chat, breed)
    elif found := search_breeds(name, chat.language.code):
        await _describe(chat, *found[: 1 + OTHER_MATCHES])
    else:
        await chat.send(wording.not_found(chat.language))


async def guess_at(chat: Conversation, text: str) -> None:
    """Stray text may not be a breed's name at all, so near matches are only offered."""
    if breed := match_breed(text):
        await _describe(chat, breed)
    else:
        near = search_breeds(text, chat.language.code) if len(text) > LONGEST_GREETING else []
        await chat.send(guidance.what_to_send(chat.language), _offer(chat, near[:OTHER_MATCHES]))


async def on_about(update: Update, context: Context) -> None:
    """Open to all: the button names a breed, and nobody's result."""
    await query_of(update).answer()
    if context.match and (breed := breeds().get(context.match["breed"])):
        await _describe(await Conversation.of(update, context), breed)


async def _describe(chat: Conversation, breed: Breed, *others: Breed) -> None:
    facts = wording.about(chat.language, breed)
    await chat.send(facts, _offer(chat, others), preview=preview_of(breed.id, large=True))


def _offer(chat: Conversation, found: Sequence[Breed]) -> InlineKeyboardMarkup | None:
    buttons = [about_button(breed.name_in(chat.language.code), breed) for breed in found]
    return keyboard(*in_rows(buttons, 1)) if buttons else None
