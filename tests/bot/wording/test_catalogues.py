import re
from importlib.resources import files
from string import Formatter

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from bot.context import Notice
from bot.handlers.commands import command_menu
from bot.wording import guidance, notices, privacy
from bot.wording.language import get_language
from core.breeds import LANGUAGES

TRANSLATED = [code for code in LANGUAGES if code != "en"]


@pytest.fixture(scope="module")
def messages_in_the_source():
    return {
        message
        for _, _, message, _, _ in extract_from_dir(
            str(files("bot")), keywords={"say": None, "label": None}
        )
    }


def catalogue(code):
    with (files("bot") / "locales" / f"{code}.po").open("rb") as file:
        return [message for message in read_po(file, abort_invalid=True) if message.id]


def skeleton(text):
    """What a translation must keep: placeholders, tags and commands."""
    placeholders = [field for _, field, _, _ in Formatter().parse(text) if field is not None]
    return sorted(placeholders), re.findall(r"<[^>]*>|&", text), re.findall(r"(?<!<)/\w+", text)


@pytest.mark.parametrize("code", TRANSLATED)
def test_a_catalogue_has_every_message_and_no_other(code, messages_in_the_source):
    assert "🙂 You look like {a_breed}!" in messages_in_the_source
    assert set(get_language(code).translations) == messages_in_the_source


@pytest.mark.parametrize("code", TRANSLATED)
def test_translations_keep_placeholders_tags_and_commands(code):
    for message in catalogue(code):
        assert skeleton(message.string) == skeleton(message.id), message.id


@pytest.mark.parametrize("code", LANGUAGES)
def test_menus_descriptions_and_alerts_fit_telegrams_limits(code):
    language = get_language(code)
    assert len(guidance.description(language)) <= 512
    assert len(guidance.short_description(language)) <= 120
    assert all(len(text) <= 256 for text in command_menu(language, in_group=True).values())
    assert len(guidance.not_yours(language)) <= 200
    assert len(guidance.expired(language)) <= 200
    assert len(privacy.not_yours(language)) <= 200
    for alert in Notice.APOLOGY, Notice.TOO_FAST:
        assert len(notices.notice(language, alert, 0)) <= 200


@pytest.mark.parametrize(
    ("tag", "code"),
    [("es-MX", "es"), ("DE", "de"), ("uk", "uk"), ("pt-br", "en"), ("", "en"), (None, "en")],
)
def test_a_tag_gives_its_language_or_english(tag, code):
    assert get_language(tag).code == code
