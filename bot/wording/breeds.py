"""A breed's name, and how it fits into a sentence."""

import re

from markupsafe import Markup

from bot.labels import NOT_A_DOG
from bot.wording.language import ENGLISH, Language
from core.breeds import Breed, plain_words
from core.crosses import breed_or_cross
from core.verdict import Guess

LONGEST_NAME = 60

# The article follows the sound: an Akita and an Hourglass, but a Eurasier and a Utonagan.
_VOWEL_SOUND = re.compile(r"(?!eu|ewe|one\b|u[^aeiou][aeiou]|uk)[aeiou]|hour|hon[eo]|heir")


def name(language: Language, guess: Guess) -> str:
    """A model folder may know breeds that the catalogue lacks, under names of any length."""
    if guess.id == NOT_A_DOG:
        return language.label("Not a dog")
    if breed := breed_or_cross(guess.id):
        return breed.name_in(language.code)
    return shortened(guess.name, LONGEST_NAME)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def mid_sentence(language: Language, breed_name: str) -> str:
    """Russian and Ukrainian write breeds as common nouns."""
    if language.code in ("ru", "uk") and not breed_name[:1].isascii():
        return breed_name[:1].lower() + breed_name[1:]
    return breed_name


def bold(text: str) -> Markup:
    return Markup("<b>{}</b>").format(text)


def with_article(language: Language, breed_name: str) -> Markup:
    """The name with "a" or "an" in English. Other catalogues are phrased to need no article."""
    if language.code != ENGLISH:
        return bold(mid_sentence(language, breed_name))
    return Markup("{} {}").format(_article(breed_name), bold(breed_name))


def family_type(language: Language, breed: Breed) -> Markup:
    """The breed's family as a sentence starts with it: "A pit-bull type"."""
    family = breed.family_in(language.code) or ""
    if language.code == ENGLISH:
        compound = family.replace(" ", "-") if family.islower() else family
        family = f"{_article(family).capitalize()} {compound}"
    # Translators: {a_family} is a bare noun such as "pit bull", with "A" or "An" in English only.
    return language.say("{a_family} type", a_family=family)


def _article(noun: str) -> str:
    return "an" if _VOWEL_SOUND.match(" ".join(plain_words(noun))) else "a"


def nearest(language: Language) -> Markup:
    return language.say("<i>The nearest name that I know:</i>")


def not_found(language: Language) -> Markup:
    # The query is not repeated: Telegram would turn its links and mentions into ours.
    return language.say(
        "🤔 I know no dog breed by that name. Try another spelling, or send me a photo!"
    )
