"""What the bot does with each update: a module for each feature."""

from telegram import Update
from telegram.ext import (
    CallbackQueryHandler,
    ChatMemberHandler,
    InlineQueryHandler,
    MessageHandler,
    filters,
)

from bot.handlers import about_us, breeds, corrections, groups, guest, inline, photos, presses
from bot.handlers.about_us import publish
from bot.handlers.buttons import ABOUT_PATTERN, Action
from bot.handlers.conversation import Conversation, own_language
from bot.handlers.presses import guarded
from bot.handlers.reading import When, command, command_of, is_private, mentions_us, replies_to_us
from bot.services import Context, Handler, Notice
from bot.wording import notices

__all__ = ["handlers", "notify", "publish"]


def handlers() -> list[Handler]:
    """The first that matches an update handles it."""
    words_for_us = When(
        lambda m: m.text and not command_of(m) and (is_private(m) or replies_to_us(m))
    )
    return [
        MessageHandler(filters.UpdateType.GUEST_MESSAGE, guest.on_summons),
        MessageHandler(filters.StatusUpdate.MIGRATE, groups.on_migration),
        MessageHandler(command("start", "help"), about_us.on_help),
        MessageHandler(command("privacy"), about_us.on_privacy),
        MessageHandler(command("forget"), about_us.on_forget),
        MessageHandler(command("settings"), groups.on_settings),
        MessageHandler(When(photos.may_want_an_answer), photos.on_media),
        MessageHandler(command("top5"), photos.on_top_five),
        MessageHandler(command("me"), photos.on_me),
        MessageHandler(command("breed") | When(mentions_us), photos.on_breed),
        MessageHandler(words_for_us, corrections.on_text),
        MessageHandler(When(is_private) & ~filters.StatusUpdate.ALL, about_us.on_anything_else),
        ChatMemberHandler(groups.on_membership),
        InlineQueryHandler(inline.on_query),
        guarded(Action.OPEN_PHOTO, presses.open_photo),
        guarded(Action.OPEN_SUBJECT, presses.open_subject),
        guarded(Action.TOP_FIVE, presses.top_five),
        guarded(Action.NOT_RIGHT, corrections.not_right),
        guarded(Action.SEARCH, corrections.search),
        guarded(Action.PICK, corrections.pick),
        guarded(Action.CANCEL, corrections.cancel),
        CallbackQueryHandler(breeds.on_about, ABOUT_PATTERN),
        CallbackQueryHandler(groups.on_setting, groups.SETTING_PATTERN),
        CallbackQueryHandler(presses.on_unknown),
    ]


async def notify(update: Update, context: Context, notice: Notice) -> None:
    limit = context.settings.photos_per_hour
    if update.guest_message:
        await guest.respond(update, context, notices.notice(own_language(update), notice, limit))
    elif update.message or (update.callback_query and update.callback_query.message):
        chat = await Conversation.of(update, context)
        await chat.send(notices.notice(chat.language, notice, limit))
