"""What the menus and /help say about each command."""

from typing import NamedTuple

from markupsafe import Markup

from bot.wording.language import Language


class CommandHelp(NamedTuple):
    menu: str
    private: Markup = Markup()
    """Its line in a private chat's /help, if it has one."""
    group: Markup = Markup()
    """Its line in a group's /help, if it has one."""


def breed(language: Language, bot: str) -> CommandHelp:
    return CommandHelp(
        language.label("Name the breed in a photo, or look one up"),
        language.say("/breed <i>name</i> – all about a breed"),
        language.say("/breed@{bot} – in reply to a photo, or with a breed's name", bot=bot),
    )


def top_five(language: Language, bot: str) -> CommandHelp:
    return CommandHelp(
        language.label("The five likeliest breeds"),
        language.say("/top5 – the five likeliest breeds for your last photo"),
        language.say("/top5@{bot} – the five likeliest breeds", bot=bot),
    )


def me(language: Language, bot: str) -> CommandHelp:
    return CommandHelp(
        language.label("Your profile picture's look-alike"),
        language.say("/me – your profile picture's look-alike"),
        language.say("/me@{bot} – your profile picture's look-alike", bot=bot),
    )


def quiz(language: Language, bot: str) -> CommandHelp:
    return CommandHelp(
        language.label("Guess the breed"),
        language.say("/quiz – guess the breed"),
        language.say("/quiz@{bot} – guess the breed, with a scoreboard", bot=bot),
    )


def collection(language: Language, bot: str) -> CommandHelp:
    return CommandHelp(
        language.label("The breeds that you have spotted"),
        language.say("/collection – the breeds that you have spotted"),
    )


def settings(language: Language, bot: str) -> CommandHelp:
    return CommandHelp(
        language.label("Language and other settings"),
        language.say("/settings – language and units"),
        language.say("/settings@{bot} – automatic answers and language", bot=bot),
    )


def help_(language: Language, bot: str) -> CommandHelp:
    return CommandHelp(language.label("How to use me"))


def privacy(language: Language, bot: str) -> CommandHelp:
    return CommandHelp(
        language.label("What I keep, and for how long"),
        language.say("/privacy – what I keep, and how to erase it"),
        language.say("/privacy@{bot} – what I keep, and how to erase it", bot=bot),
    )


def forget(language: Language, bot: str) -> CommandHelp:
    return CommandHelp(language.label("Erase all that I keep about you"))
