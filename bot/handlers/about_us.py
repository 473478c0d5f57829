"""The bot about itself: help, privacy, and the menus and descriptions that Telegram shows."""

from telegram import (
    BotCommand,
    BotCommandScopeAllGroupChats,
    BotCommandScopeDefault,
    InlineKeyboardButton,
    Update,
)
from telegram.ext import ExtBot

from bot.handlers import reading
from bot.handlers.buttons import keyboard
from bot.handlers.conversation import Conversation
from bot.memory.history import NOTE_HOURS
from bot.services import Context
from bot.wording import guidance, privacy
from bot.wording.language import ENGLISH, language
from core.breeds import LANGUAGES

ADDED_BY_LINK = "group"


async def on_help(update: Update, context: Context) -> None:
    chat, bot = await Conversation.of(update, context), context.bot
    command = reading.command_of(reading.message_of(update))
    if chat.is_private:
        text = guidance.welcome(chat.language, bot.username, inline=bot.supports_inline_queries)
        label, link = chat.language.label("➕ Add me to a group"), bot.link
        add = InlineKeyboardButton(label, url=f"{link}?startgroup={ADDED_BY_LINK}")
        await chat.send(text, keyboard([add]) if bot.can_join_groups else None)
    elif not (command and command.name == "start" and command.argument):
        # The link that adds us also sends /start with an argument, right after our greeting.
        await chat.send(guidance.group_help(chat.language, bot.username))


async def on_anything_else(update: Update, context: Context) -> None:
    chat = await Conversation.of(update, context)
    await chat.send(guidance.what_to_send(chat.language))


async def on_privacy(update: Update, context: Context) -> None:
    chat, settings = await Conversation.of(update, context), context.settings
    await chat.send(
        privacy.policy(
            chat.language,
            days=settings.history_days,
            note_hours=NOTE_HOURS,
            photos_in_memory=settings.jobs_redis_url not in (None, settings.redis_url),
        )
    )


async def on_forget(update: Update, context: Context) -> None:
    chat = await Conversation.of(update, context)
    # The cache goes first: once the history is gone, nothing says which files were theirs.
    pictures = await chat.memory.history.pictures_of(chat.sender)
    await context.photos.forget(picture.file_unique_id for picture in pictures)
    await chat.memory.history.forget(chat.sender)
    await chat.send(privacy.forgotten(chat.language))


async def publish(bot: ExtBot[None]) -> None:
    for code in LANGUAGES:
        tongue = language(code)
        audience = None if code == ENGLISH else code  # English serves every language that we lack
        for scope, group in (
            (BotCommandScopeDefault(), False),
            (BotCommandScopeAllGroupChats(), True),
        ):
            menu = [
                BotCommand(*entry) for entry in guidance.command_menu(tongue, group=group).items()
            ]
            await bot.set_my_commands(menu, scope, audience)
        await bot.set_my_description(guidance.description(tongue), audience)
        await bot.set_my_short_description(guidance.short_description(tongue), audience)
