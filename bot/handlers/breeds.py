"""Looking a breed up by its name."""

from telegram import Update

from bot.handlers.buttons import about_button, in_rows, keyboard
from bot.handlers.conversation import Conversation, preview_of
from bot.handlers.presses import query_of
from bot.services import Context
from bot.wording import breeds as wording
from core.breed_search import search_breeds
from core.breeds import Breed, breeds, match_breed

OTHER_MATCHES = 4


async def look_up(chat: Conversation, name: str) -> None:
    """The best match, with buttons for the next ones unless the name was exact."""
    if breed := match_breed(name):
        await _describe(chat, breed)
    elif found := search_breeds(name, chat.language.code):
        await _describe(chat, *found[: 1 + OTHER_MATCHES])
    else:
        await chat.send(wording.not_found(chat.language))


async def on_about(update: Update, context: Context) -> None:
    """Open to all: the button names a breed, and nobody's result."""
    await query_of(update).answer()
    if context.match and (breed := breeds().get(context.match["breed"])):
        await _describe(await Conversation.of(update, context), breed)


async def _describe(chat: Conversation, breed: Breed, *others: Breed) -> None:
    buttons = [about_button(other.name_in(chat.language.code), other) for other in others]
    await chat.send(
        wording.about(chat.language, breed),
        keyboard(*in_rows(buttons, 1)) if others else None,
        preview=preview_of(breed.id, large=True),
    )
