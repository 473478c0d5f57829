"""A breed's name, article and facts."""

import re

from markupsafe import Markup

from bot.wording.language import ENGLISH, Language, lines, paragraphs
from core.breeds import Breed, breeds, plain_words
from core.verdict import Guess

LONGEST_NAME = 60

# The article follows the sound: an Akita and an Hourglass, but a Eurasier and a Utonagan.
_VOWEL_SOUND = re.compile(r"(?!eu|ewe|one\b|u[^aeiou][aeiou]|uk)[aeiou]|hour|hon[eo]|heir")


def name(language: Language, guess: Guess) -> str:
    """A model folder may know breeds that the catalogue lacks, under names of any length."""
    if breed := breeds().get(guess.id):
        return breed.name_in(language.code)
    return guess.name if len(guess.name) <= LONGEST_NAME else f"{guess.name[: LONGEST_NAME - 1]}…"


def bold(text: str) -> Markup:
    return Markup("<b>{}</b>").format(text)


def with_article(language: Language, breed_name: str) -> Markup:
    """The name with "a" or "an" in English. Other catalogues are phrased to need no article."""
    if language.code != ENGLISH:
        return bold(breed_name)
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


def about(language: Language, breed: Breed) -> Markup:
    facts = [
        ("🌍", language.label("Origin"), breed.origin_in(language.code)),
        ("🐕", language.label("Group"), breed.group_in(language.code)),
        ("📏", language.label("Size"), _size(language, breed)),
        ("🎂", language.label("Life span"), _life_span(language, breed)),
    ]
    return paragraphs(
        lines([bold(breed.name_in(language.code)), breed.character_in(language.code)]),
        lines(f"{icon} {label}: {value}" for icon, label, value in facts if value),
    )


def summary(language: Language, breed: Breed) -> str:
    """One plain line for a list of search results."""
    facts = breed.origin_in(language.code), _size(language, breed), _life_span(language, breed)
    return " · ".join(filter(None, facts))


def not_found(language: Language) -> Markup:
    # The query is not repeated: Telegram would turn its links and mentions into ours.
    return language.say("🤔 I know no breed by that name. Try another spelling!")


def _size(language: Language, breed: Breed) -> str | None:
    spans = (breed.height_cm, "length-centimeter"), (breed.weight_kg, "mass-kilogram")
    figures = ", ".join(language.span(span, unit) for span, unit in spans if span)
    return figures or breed.size_in(language.code)


def _life_span(language: Language, breed: Breed) -> str | None:
    return language.span(breed.life_years, "duration-year") if breed.life_years else None
