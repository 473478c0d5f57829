"""/collection: the breeds that a user has spotted."""

from functools import partial

from telegram import Update

from bot import cards
from bot.context import Context
from bot.handlers.conversation import Conversation
from bot.wording import games
from core.breeds import breeds

SHOWN = 9


async def on_collection(update: Update, context: Context) -> None:
    conversation = await Conversation.of(update, context)
    ids = await context.storage.users.collection(conversation.sender)
    spotted = [breeds()[each] for each in ids if each in breeds()]
    text = games.collection(conversation.language, len(spotted), spotted[:SHOWN])
    draw = partial(cards.collection, conversation.card_style, len(spotted), spotted[:SHOWN])
    card = await context.photos.draw(draw) if spotted else None
    if not (card and await conversation.show(card, text)):
        await conversation.send(text)
