"""The bot about itself: /help and /privacy."""

from collections.abc import Callable, Sequence

from telegram import InlineKeyboardButton, Update

from bot.context import Context
from bot.handlers import messages
from bot.handlers.buttons import keyboard
from bot.handlers.conversation import Conversation
from bot.storage.groups import DAYS_AFTER_LEAVING
from bot.storage.history import NOTE_HOURS
from bot.storage.users import IDLE_DAYS, SCORE_DAYS
from bot.wording import guidance, privacy
from bot.wording.commands import CommandHelp
from bot.wording.language import Language

ADDED_BY_LINK = "group"


async def on_help(
    update: Update, context: Context, commands: Sequence[Callable[[Language, str], CommandHelp]]
) -> None:
    conversation, bot = await Conversation.of(update, context), context.bot
    command = messages.command_of(messages.message_of(update))
    helps = [describe(conversation.language, bot.username) for describe in commands]
    if conversation.is_private:
        text = guidance.welcome(
            conversation.language, bot.username, helps, inline=bot.supports_inline_queries
        )
        label, link = conversation.language.label("➕ Add me to a group"), bot.link
        add = InlineKeyboardButton(label, url=f"{link}?startgroup={ADDED_BY_LINK}")
        await conversation.send(text, keyboard([add]) if bot.can_join_groups else None)
    elif not (command and command.name == "start" and command.argument):
        # The link that adds us also sends /start with an argument, right after our greeting.
        await conversation.send(guidance.group_help(conversation.language, helps))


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
            group_days=DAYS_AFTER_LEAVING,
            idle_days=IDLE_DAYS,
            score_days=SCORE_DAYS,
            photos_in_memory=context.photos.in_memory,
            files_are_rewritten=await context.storage.compaction.works(),
        )
    )
