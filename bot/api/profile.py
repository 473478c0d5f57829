"""What Telegram shows about the bot: its command menus and its descriptions."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from redis.asyncio import Redis
from telegram import Bot, BotCommand, BotCommandScopeAllGroupChats, BotCommandScopeDefault
from telegram.error import TelegramError

from bot.handlers.commands import command_menu
from bot.wording import guidance
from bot.wording.language import ENGLISH, Language, get_language
from core.breeds import LANGUAGES

log = logging.getLogger(__name__)

_RETRY_SECONDS = 60


async def publish_profile(bot: Bot, redis: Redis, prefix: str) -> None:
    """Publishes them all, and tries again until Telegram has taken them."""

    async def description(audience: str | None) -> str:
        return (await bot.get_my_description(audience)).description

    async def short_description(audience: str | None) -> str:
        return (await bot.get_my_short_description(audience)).short_description

    key = f"{prefix}descriptions"
    while True:
        try:
            await _publish_menus(bot)
            await _publish_text(
                redis, key, guidance.description, description, bot.set_my_description
            )
            await _publish_text(
                redis,
                key,
                guidance.short_description,
                short_description,
                bot.set_my_short_description,
            )
        except TelegramError as error:
            log.warning("Could not publish the menus and descriptions", extra={"reason": error})
            await asyncio.sleep(_RETRY_SECONDS)
        else:
            return


def _audiences() -> dict[str | None, Language]:
    """Our languages by Telegram's code for them. English serves every language that we lack."""
    return {None if code == ENGLISH else code: get_language(code) for code in LANGUAGES}


async def _publish_menus(bot: Bot) -> None:
    scopes = {False: BotCommandScopeDefault(), True: BotCommandScopeAllGroupChats()}
    for audience, language in _audiences().items():
        for in_group, scope in scopes.items():
            menu = command_menu(language, in_group=in_group).items()
            await bot.set_my_commands([BotCommand(*entry) for entry in menu], scope, audience)


async def _publish_text(
    redis: Redis,
    key: str,
    word: Callable[[Language], str],
    read: Callable[[str | None], Awaitable[str]],
    write: Callable[[str, str | None], Awaitable[bool]],
) -> None:
    """Sets one description in each language, but never over one that the operator wrote.

    `key` lists all that we have ever published, so that a later release knows its older wording.
    """
    texts = {audience: word(language) for audience, language in _audiences().items()}
    await redis.sadd(key, *texts.values())

    async def is_ours(text: str) -> bool:
        return not text or bool(await redis.sismember(key, text))

    shown = {audience: await read(audience) for audience in texts}
    # BotFather sets the text for all languages, which our translations would hide.
    wanted = texts if await is_ours(shown[None]) else dict.fromkeys(texts, "")
    for audience, text in wanted.items():
        if shown[audience] != text and await is_ours(shown[audience]):
            await write(text, audience)
