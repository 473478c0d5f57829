"""What the bot does with each update: a module for each feature."""

from functools import cache

from telegram import Update
from telegram.ext import (
    CallbackQueryHandler,
    ChatMemberHandler,
    InlineQueryHandler,
    MessageHandler,
    filters,
)

from bot.context import Context, Handler, Notice
from bot.handlers import about_bot, breeds, callbacks, corrections, groups, guest, inline, photos
from bot.handlers.attachments import picture_of
from bot.handlers.buttons import ABOUT_PATTERN, Action
from bot.handlers.callbacks import owner_only
from bot.handlers.commands import COMMANDS
from bot.handlers.conversation import Conversation, own_language
from bot.handlers.messages import When, command, command_of, is_private, mentions_us, replies_to_us
from bot.wording import notices


@cache
def handlers() -> list[Handler]:
    """Every handler. The first that matches an update handles it."""
    words_for_us = When(
        lambda m: m.text and not command_of(m) and (is_private(m) or replies_to_us(m))
    )
    return [
        MessageHandler(filters.UpdateType.GUEST_MESSAGE, guest.on_guest_message),
        MessageHandler(filters.StatusUpdate.MIGRATE, groups.on_migration),
        *(MessageHandler(command(c.name), c.handle) for c in COMMANDS if not c.is_about_photo),
        MessageHandler(When(photos.may_want_an_answer), photos.on_media),
        *(MessageHandler(command(c.name), c.handle) for c in COMMANDS if c.is_about_photo),
        MessageHandler(When(mentions_us), photos.on_breed),
        MessageHandler(words_for_us, corrections.on_text),
        MessageHandler(When(is_private) & ~filters.StatusUpdate.ALL, about_bot.on_anything_else),
        ChatMemberHandler(groups.on_membership),
        InlineQueryHandler(inline.on_query),
        owner_only(Action.OPEN_PHOTO, callbacks.open_photo),
        owner_only(Action.OPEN_SUBJECT, callbacks.open_subject),
        owner_only(Action.TOP_FIVE, callbacks.top_five),
        owner_only(Action.NOT_RIGHT, corrections.not_right),
        owner_only(Action.SEARCH, corrections.search),
        owner_only(Action.PICK, corrections.pick),
        owner_only(Action.CANCEL, corrections.cancel),
        CallbackQueryHandler(breeds.on_about, ABOUT_PATTERN),
        CallbackQueryHandler(groups.on_setting, groups.SETTING_PATTERN),
        CallbackQueryHandler(callbacks.on_unknown),
    ]


def find(update: Update) -> tuple[Handler, object] | None:
    """The update's handler, with what its check found."""
    for handler in handlers():
        check = handler.check_update(update)
        if check is not None and check is not False:
            return handler, check
    return None


def is_rate_limited(update: Update, handler: Handler) -> bool:
    """Whether the update counts against its sender's rate.

    Photos do not, having a quota of their own, and nor does news about a chat, which must not be
    lost.
    """
    if handler.callback is photos.on_media and update.message:
        return picture_of(update.message) is None
    return handler.callback not in (groups.on_migration, groups.on_membership)


async def notify(update: Update, context: Context, notice: Notice) -> None:
    limit, press = context.settings.photos_per_hour, update.callback_query
    if update.guest_message:
        await guest.respond(update, context, notices.notice(own_language(update), notice, limit))
    elif press and notice is Notice.TOO_FAST:  # an alert spends none of the chat's messages
        text = notices.notice(own_language(update), notice, limit)
        await press.answer(text.striptags(), show_alert=True)
    elif update.message or (press and press.message):
        conversation = await Conversation.of(update, context)
        await conversation.send(notices.notice(conversation.language, notice, limit))
