"""The breed catalogue. docs/breeds.md describes its files and where the facts come from."""

import csv
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import quote

from babel import Locale

LANGUAGES = ("en", "es", "de", "uk", "ru")


class Span(NamedTuple):
    """A range of figures. Both ends are equal where the source gives one figure."""

    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Breed:
    """A breed's facts, with `None` for unknown. A language that we lack gets English."""

    id: str
    name: str
    udacity_number: int | None
    lookalike: bool
    us_popularity_rank: int | None
    european_popularity_rank: int | None
    group: str
    family: str | None
    """Shared by breeds that are near kin, and hard to tell apart in a photo."""
    origins: tuple[str, ...]
    size: str | None
    height_cm: Span | None
    weight_kg: Span | None
    life_years: Span | None
    photo_page: str | None

    def name_in(self, language: str) -> str:
        return self._text("name", language)

    def aliases_in(self, language: str) -> tuple[str, ...]:
        return _split(self._text("aliases", language))

    def character_in(self, language: str) -> str:
        return self._text("character", language)

    def group_in(self, language: str) -> str:
        return _term(self.group, language)

    def family_in(self, language: str) -> str | None:
        return _term(f"{self.family}-type", language) if self.family else None

    def size_in(self, language: str) -> str | None:
        """The size in a word, for a breed that has no figures for it."""
        return _term(self.size, language) if self.size else None

    def origin_in(self, language: str) -> str:
        territories = Locale(_supported(language)).territories
        return ", ".join(territories.get(code) or _term(code, language) for code in self.origins)

    def _text(self, column: str, language: str) -> str:
        return _table(_supported(language))[self.id][column] or _table("en")[self.id][column]


@cache
def breeds() -> Mapping[str, Breed]:
    """Every breed by its public id, in alphabetical order of id."""
    return MappingProxyType({key: _breed(row) for key, row in _table("breeds").items()})


def match_breed(name: str) -> Breed | None:
    """The breed with exactly this name or alias, whatever the case, accents and separators."""
    return _by_name().get("".join(plain_words(name)))


def plain_words(text: str) -> list[str]:
    """The words of a name, without case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    kept = (char for char in letters if char not in "'’ʼ`" and not unicodedata.combining(char))
    return "".join(char if char.isalnum() else " " for char in kept).split()


@cache
def _by_name() -> dict[str, Breed]:
    return {
        "".join(plain_words(name)): breed
        for breed in breeds().values()
        for language in LANGUAGES
        for name in (breed.id, breed.name_in(language), *breed.aliases_in(language))
    }


@cache
def _table(name: str) -> dict[str, dict[str, str]]:
    with (files("core") / "data" / f"{name}.csv").open(encoding="utf-8") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def _breed(row: Mapping[str, str]) -> Breed:
    photo = quote(row["commons_file"].replace(" ", "_"))
    return Breed(
        id=row["id"],
        name=_table("en")[row["id"]]["name"],
        udacity_number=_number(row["udacity_number"]),
        lookalike=bool(row["lookalike"]),
        us_popularity_rank=_number(row["us_popularity_rank"]),
        european_popularity_rank=_number(row["european_popularity_rank"]),
        group=row["group"],
        family=row["family"] or None,
        origins=_split(row["origins"]),
        size=row["size"] or None,
        height_cm=_span(row["height_cm"]),
        weight_kg=_span(row["weight_kg"]),
        life_years=_span(row["life_years"]),
        photo_page=f"https://commons.wikimedia.org/wiki/File:{photo}" if photo else None,
    )


def _term(key: str, language: str) -> str:
    return _table("terms")[key][_supported(language)]


def _supported(language: str) -> str:
    return language if language in LANGUAGES else "en"


def _split(cell: str) -> tuple[str, ...]:
    return tuple(cell.split("|")) if cell else ()


def _number(cell: str) -> int | None:
    return int(cell) if cell else None


def _span(cell: str) -> Span | None:
    ends = cell.split("-")
    return Span(float(ends[0]), float(ends[-1])) if cell else None
