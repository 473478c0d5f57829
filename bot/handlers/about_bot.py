"""The bot about itself: help, privacy, and the menus and descriptions that Telegram shows."""

from telegram import (
    BotCommand,
    BotCommandScopeAllGroupChats,
    BotCommandScopeDefault,
    InlineKeyboardButton,
    Update,
)
from telegram.ext import ExtBot

from bot.context import Context
from bot.handlers import messages
from bot.handlers.buttons import keyboard
from bot.handlers.conversation import Conversation
from bot.storage.history import NOTE_HOURS
from bot.wording import guidance, privacy
from bot.wording.language import ENGLISH, get_language
from core.breeds import LANGUAGES

ADDED_BY_LINK = "group"


async def on_help(update: Update, context: Context) -> None:
    conversation, bot = await Conversation.of(update, context), context.bot
    command = messages.command_of(messages.message_of(update))
    if conversation.is_private:
        text = guidance.welcome(
            conversation.language, bot.username, inline=bot.supports_inline_queries
        )
        label, link = conversation.language.label("➕ Add me to a group"), bot.link
        add = InlineKeyboardButton(label, url=f"{link}?startgroup={ADDED_BY_LINK}")
        await conversation.send(text, keyboard([add]) if bot.can_join_groups else None)
    elif not (command and command.name == "start" and command.argument):
        # The link that adds us also sends /start with an argument, right after our greeting.
        await conversation.send(guidance.group_help(conversation.language, bot.username))


async def on_anything_else(update: Update, context: Context) -> None:
    conversation = await Conversation.of(update, context)
    await conversation.send(guidance.what_to_send(conversation.language))


async def on_privacy(update: Update, context: Context) -> None:
    conversation, settings = await Conversation.of(update, context), context.settings
    await conversation.send(
        privacy.policy(
            conversation.language,
            days=settings.history_days,
            note_hours=NOTE_HOURS,
            photos_in_memory=settings.jobs_redis_url not in (None, settings.redis_url),
        )
    )


async def on_forget(update: Update, context: Context) -> None:
    conversation = await Conversation.of(update, context)
    # The cache goes first: once the history is gone, nothing says which files were theirs.
    pictures = await conversation.storage.history.pictures_of(conversation.sender)
    await context.photos.forget(picture.file_unique_id for picture in pictures)
    await conversation.storage.history.forget(conversation.sender)
    await conversation.send(privacy.forgotten(conversation.language))


async def publish(bot: ExtBot[None]) -> None:
    for code in LANGUAGES:
        language = get_language(code)
        audience = None if code == ENGLISH else code  # English serves every language that we lack
        for scope, group in (
            (BotCommandScopeDefault(), False),
            (BotCommandScopeAllGroupChats(), True),
        ):
            menu = [
                BotCommand(*entry) for entry in guidance.command_menu(language, group=group).items()
            ]
            await bot.set_my_commands(menu, scope, audience)
        await bot.set_my_description(guidance.description(language), audience)
        await bot.set_my_short_description(guidance.short_description(language), audience)
