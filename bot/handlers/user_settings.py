"""/settings in a private chat: the user's language and units."""

from markupsafe import Markup
from telegram import InlineKeyboardButton, InlineKeyboardMarkup, Update

from bot.context import Context
from bot.handlers.buttons import keyboard
from bot.handlers.conversation import Conversation
from bot.wording import guidance
from bot.wording.language import Language, Units, get_language
from core.breeds import LANGUAGES

PATTERN = rf"^own:(language:({'|'.join(LANGUAGES)}|)|units:({'|'.join(Units)}))$"


async def on_choice(update: Update, context: Context) -> None:
    assert context.match is not None
    conversation, users = await Conversation.of(update, context), context.storage.users
    if conversation.is_private:
        await users.choose(conversation.sender, *context.match[1].split(":"))
        context.user_settings = await users.settings(conversation.sender)
        changed = await Conversation.of(update, context)
        await changed.rewrite(*panel(changed))


def panel(conversation: Conversation) -> tuple[Markup, InlineKeyboardMarkup]:
    language, chosen = conversation.language, conversation.context.user_settings.language or ""
    languages = {code: code.upper() for code in LANGUAGES} | {"": language.label("Auto")}
    rows = _row("language", languages, chosen), _row("units", _units(language), language.units)
    names = ", ".join(f"{code.upper()} {get_language(code).name}" for code in LANGUAGES)
    return guidance.own_settings(language, names), keyboard(*rows)


def _units(language: Language) -> dict[str, str]:
    return {
        Units.METRIC: language.label("cm, kg"),
        Units.IMPERIAL: language.label("in, lb"),
        Units.BOTH: language.label("Both"),
    }


def _row(setting: str, labels: dict[str, str], chosen: str) -> list[InlineKeyboardButton]:
    return [
        InlineKeyboardButton(
            f"✓ {label}" if value == chosen else label, callback_data=f"own:{setting}:{value}"
        )
        for value, label in labels.items()
    ]
