"""What a typed message asks for, by each language's table in `locales/CODE.intents.toml`."""

import re
import tomllib
import unicodedata
from enum import StrEnum, auto
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from core.breed_names import Match, match_name, mentions_in
from core.breeds import LANGUAGES, plain_words

_MOST_CHARACTERS = 300
_NAME = "@"


class Intent(StrEnum):
    """A message has the first of these that it matches."""

    TOP_FIVE = auto()
    QUIZ = auto()
    COLLECTION = auto()
    COMPARE = auto()
    SIMILAR = auto()
    BEYOND_THE_CATALOGUE = auto()
    SHEDDING = auto()
    GROOMING = auto()
    ENERGY = auto()
    LIFE_SPAN = auto()
    SIZE = auto()
    ORIGIN = auto()
    CHARACTER = auto()
    HELP = auto()
    ABOUT = auto()
    WRONG = auto()
    CLAIM = auto()
    """It says which breed the dog is."""
    RIGHT = auto()
    THANKS = auto()
    GREETING = auto()


class Reading(NamedTuple):
    intent: Intent | None
    names: list[Match]
    """The breeds that it names, without those that it says the dog is not."""
    is_question: bool = False


def understand(text: str, language: str) -> Reading:
    """People often type in another language than their app's, so each table gets its turn."""
    text = text[:_MOST_CHARACTERS]
    if match := match_name(text):
        return Reading(Intent.ABOUT, [match])
    words, is_question = plain_words(text), "?" in text
    mentions = mentions_in(words)
    for mention in reversed(mentions):
        words[mention.start : mention.end] = [_NAME]
    sentence = " ".join(words) or text.strip()[:1]  # with no words, it may be an emoji
    for code in dict.fromkeys([language, *LANGUAGES]):
        table = _table(code)
        denied = {sentence.count(_NAME, 0, m.end()) for m in table["denial"].finditer(sentence)}
        names = [each.match for n, each in enumerate(mentions, 1) if n not in denied]
        for intent in Intent:
            if is_question and intent in (Intent.CLAIM, Intent.RIGHT):
                continue
            if table[intent].search(sentence) or (intent is Intent.WRONG and denied):
                return Reading(intent, names, is_question)
    return Reading(None, [mention.match for mention in mentions], is_question)


@cache
def _table(language: str) -> dict[str, re.Pattern[str]]:
    source = (files("bot") / "locales" / f"{language}.intents.toml").read_text("utf-8")
    letters = unicodedata.normalize("NFKD", source)
    plain = "".join(char for char in letters if not unicodedata.combining(char))
    return {
        name: re.compile(rf"(?<!\S)(?:{'|'.join(phrases).replace('*', r'\w*')})(?!\S)")
        for name, phrases in tomllib.loads(plain).items()
    }
