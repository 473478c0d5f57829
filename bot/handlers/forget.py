"""/forget, which asks once before it erases."""

import re

from telegram import InlineKeyboardButton, Update

from bot.context import Context
from bot.handlers import messages
from bot.handlers.buttons import keyboard
from bot.handlers.callbacks import Alert
from bot.handlers.conversation import Conversation, own_language
from bot.wording import privacy

PATTERN = r"^forget:(?P<sender>[0-9]{1,20}):(?P<answer>yes|no)$"
_YES = "yes"


def is_answer(update: Update) -> bool:
    return bool(update.callback_query and re.match(PATTERN, update.callback_query.data or ""))


async def on_forget(update: Update, context: Context) -> None:
    conversation = await Conversation.of(update, context)
    language, sender = conversation.language, conversation.sender
    command = messages.command_of(messages.message_of(update))
    if command and command.argument.lower() == _YES:
        await _erase(conversation)
        await conversation.send(privacy.forgotten(language))
    elif sender < 0:  # a press comes from a user, and could not prove that it is this chat's
        await conversation.send(privacy.confirm_in_writing(language, context.bot.username))
    else:
        answers = {_YES: language.label("🧹 Erase it all"), "no": language.label("Cancel")}
        row = [
            InlineKeyboardButton(label, callback_data=f"forget:{sender}:{answer}")
            for answer, label in answers.items()
        ]
        await conversation.send(privacy.confirm(language), keyboard(row))


async def on_answer(update: Update, context: Context) -> Alert:
    conversation, data = await Conversation.of(update, context), context.match
    assert data is not None
    if int(data["sender"]) != conversation.sender:
        return privacy.not_yours(own_language(update, context))
    if data["answer"] == _YES:
        await _erase(conversation)
        await conversation.rewrite(privacy.forgotten(conversation.language))
    else:
        await conversation.rewrite(privacy.kept(conversation.language))
    return None


async def _erase(conversation: Conversation) -> None:
    photos, storage = conversation.context.photos, conversation.storage
    # Waiting photos go first, or one could be answered in between and leave its result behind.
    await photos.forget(conversation.sender)
    pictures = await storage.history.forget(conversation.sender)
    await storage.compaction.request()
    thumbnails = [picture.thumbnail.file_unique_id for picture in pictures if picture.thumbnail]
    await photos.forget_verdicts([picture.file_unique_id for picture in pictures] + thumbnails)
