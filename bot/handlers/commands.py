"""Every command, once. The handlers, the menus and /help all follow from this table."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from telegram import Message, Update

from bot.context import Context
from bot.handlers import about_bot, collection, forget, groups, messages, photos, quiz
from bot.wording import commands as wording
from bot.wording.commands import CommandHelp
from bot.wording.language import Language


@dataclass(frozen=True)
class Command:
    name: str
    handle: Callable[[Update, Context], Coroutine[Any, Any, None]]
    describe: Callable[[Language, str], CommandHelp] | None = None
    """Its lines for the menus and /help, given the bot's username. With none it is not listed."""
    is_about_photo: bool = False
    """As a caption it asks about that photo, and it waits behind the chat's photos."""
    in_group_menu: bool = True
    has_own_limit: bool = False
    """It is answered even when its sender's other messages come too fast."""


async def on_help(update: Update, context: Context) -> None:
    await about_bot.on_help(update, context, [c.describe for c in COMMANDS if c.describe])


COMMANDS = (
    Command("breed", photos.on_breed, wording.breed, is_about_photo=True),
    Command("top5", photos.on_top_five, wording.top_five, is_about_photo=True),
    Command("me", photos.on_me, wording.me, is_about_photo=True),
    Command("quiz", quiz.on_quiz, wording.quiz),
    Command("collection", collection.on_collection, wording.collection, in_group_menu=False),
    Command("settings", groups.on_settings, wording.settings),
    Command("start", on_help),
    Command("help", on_help, wording.help_),
    Command("privacy", about_bot.on_privacy, wording.privacy),
    Command("forget", forget.on_forget, wording.forget, has_own_limit=True),
)


def command_in(message: Message) -> Command | None:
    """The command of ours that the message gives, if any."""
    written = messages.command_of(message)
    return next(
        (c for c in COMMANDS if written and written.for_us and written.name == c.name), None
    )


def command_menu(language: Language, *, in_group: bool) -> dict[str, str]:
    return {
        command.name: command.describe(language, "").menu
        for command in COMMANDS
        if command.describe and (not in_group or command.in_group_menu)
    }
