"""What the bot does with each update: a module for each feature."""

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
from bot.handlers.about_bot import publish
from bot.handlers.buttons import ABOUT_PATTERN, Action
from bot.handlers.callbacks import owner_only
from bot.handlers.conversation import Conversation, own_language
from bot.handlers.messages import When, command, command_of, is_private, mentions_us, replies_to_us
from bot.wording import notices

__all__ = ["handlers", "notify", "publish"]


def handlers() -> list[Handler]:
    """The first that matches an update handles it."""
    words_for_us = When(
        lambda m: m.text and not command_of(m) and (is_private(m) or replies_to_us(m))
    )
    return [
        MessageHandler(filters.UpdateType.GUEST_MESSAGE, guest.on_guest_message),
        MessageHandler(filters.StatusUpdate.MIGRATE, groups.on_migration),
        MessageHandler(command("start", "help"), about_bot.on_help),
        MessageHandler(command("privacy"), about_bot.on_privacy),
        MessageHandler(command("forget"), about_bot.on_forget),
        MessageHandler(command("settings"), groups.on_settings),
        MessageHandler(When(photos.may_want_an_answer), photos.on_media),
        MessageHandler(command("top5"), photos.on_top_five),
        MessageHandler(command("me"), photos.on_me),
        MessageHandler(command("breed") | When(mentions_us), photos.on_breed),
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


async def notify(update: Update, context: Context, notice: Notice) -> None:
    limit = context.settings.photos_per_hour
    if update.guest_message:
        await guest.respond(update, context, notices.notice(own_language(update), notice, limit))
    elif update.message or (update.callback_query and update.callback_query.message):
        conversation = await Conversation.of(update, context)
        await conversation.send(notices.notice(conversation.language, notice, limit))
