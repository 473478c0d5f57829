"""The operator's allow-list."""

from telegram import Update
from telegram.constants import ParseMode

from bot.context import Context
from bot.handlers import messages
from bot.handlers.commands import command_in
from bot.handlers.forget import is_answer
from bot.wording import guidance
from bot.wording.language import get_language
from core.settings import Settings


def is_allowed(update: Update, settings: Settings) -> bool:
    """A listed user is served anywhere, and anyone in a listed group."""
    if not settings.allowed_ids or update.poll_answer or _must_pass(update):
        return True
    sender = update.effective_sender
    chat = None if update.guest_message else update.effective_chat  # a guest's may be another
    return settings.allows(*(each.id for each in (sender, chat) if each))


def _must_pass(update: Update) -> bool:
    """Someone who was taken off the list can still erase their data, and a group's still ends."""
    if change := update.my_chat_member:
        return change.new_chat_member.status in ("left", "kicked")
    if message := update.message:
        command = command_in(message)
        moved = message.migrate_to_chat_id or message.migrate_from_chat_id
        return bool(moved or (command and command.name in ("forget", "privacy")))
    return is_answer(update)


def is_told(update: Update) -> bool:
    message = update.message
    return bool(message and (messages.is_private(message) or command_in(message)))


async def refuse(update: Update, context: Context) -> None:
    """Gives the id that the operator would have to list."""
    message, user = messages.message_of(update), update.effective_user
    language = get_language(user.language_code if user else None)
    text = guidance.private_bot(language, message.chat_id)
    await message.reply_text(
        str(text), parse_mode=ParseMode.HTML, allow_sending_without_reply=True, do_quote=True
    )
