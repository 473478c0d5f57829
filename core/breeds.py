"""The breed catalogue. docs/breeds.md describes its files and where the facts come from."""

import csv
import math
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


class Care(NamedTuple):
    """What a breed takes. Each is `low`, `moderate` or `high`."""

    energy: str
    shedding: str
    grooming: str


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
    minimums: tuple[str, ...]
    """Which of `height` and `weight` are only the least that the standard allows each sex."""
    care: Care | None
    commons_file: str | None

    @property
    def photo_page(self) -> str | None:
        file = quote((self.commons_file or "").replace(" ", "_"))
        return f"https://commons.wikimedia.org/wiki/File:{file}" if file else None

    @property
    def popularity_rank(self) -> float:
        """The better of its two ranks."""
        return min(self.us_popularity_rank or math.inf, self.european_popularity_rank or math.inf)

    def lookalike_line_in(self, language: str) -> str:
        """A playful line about the dog, for a breed that people are likened to."""
        return table("lookalikes")[self.id][_supported(language)] if self.lookalike else ""

    def name_in(self, language: str) -> str:
        return self._text("name", language)

    def aliases_in(self, language: str) -> tuple[str, ...]:
        return split(self._text("aliases", language))

    def character_in(self, language: str) -> str:
        return self._text("character", language)

    def group_in(self, language: str) -> str:
        return term(self.group, language)

    def family_in(self, language: str) -> str | None:
        return term(f"{self.family}-type", language) if self.family else None

    def size_in(self, language: str) -> str | None:
        """The size in a word, for a breed that has no figures for it."""
        return term(self.size, language) if self.size else None

    def origin_in(self, language: str) -> str:
        territories = Locale(_supported(language)).territories
        return ", ".join(territories.get(code) or term(code, language) for code in self.origins)

    def _text(self, column: str, language: str) -> str:
        return table(_supported(language))[self.id][column] or table("en")[self.id][column]


@cache
def breeds() -> Mapping[str, Breed]:
    """Every breed by its public id, in alphabetical order of id."""
    return MappingProxyType({key: _breed(row) for key, row in table("breeds").items()})


@cache
def by_popularity() -> tuple[Breed, ...]:
    return tuple(sorted(breeds().values(), key=lambda breed: breed.popularity_rank))


def similar_breeds(breed: Breed) -> list[Breed]:
    """Others of its family and then of its group: the nearest in weight, and the commonest."""

    def distance(other: Breed) -> float:
        ours, theirs = breed.weight_kg, other.weight_kg
        in_weight = abs(math.log(sum(ours) / sum(theirs))) if ours and theirs else 1
        is_kin = breed.family and breed.family == other.family
        return in_weight + min(other.popularity_rank, 200) / 200 + (0 if is_kin else 2)

    kin = (
        other
        for other in by_popularity()
        if other.id != breed.id
        and (other.group == breed.group or (breed.family and other.family == breed.family))
    )
    return sorted(kin, key=distance)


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
def table(name: str) -> dict[str, dict[str, str]]:
    with (files("core") / "data" / f"{name}.csv").open(encoding="utf-8") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def _breed(row: Mapping[str, str]) -> Breed:
    care = table("care").get(row["id"])
    return Breed(
        id=row["id"],
        name=table("en")[row["id"]]["name"],
        udacity_number=_number(row["udacity_number"]),
        lookalike=bool(row["lookalike"]),
        us_popularity_rank=_number(row["us_popularity_rank"]),
        european_popularity_rank=_number(row["european_popularity_rank"]),
        group=row["group"],
        family=row["family"] or None,
        origins=split(row["origins"]),
        size=row["size"] or None,
        height_cm=_span(row["height_cm"]),
        weight_kg=_span(row["weight_kg"]),
        life_years=_span(row["life_years"]),
        minimums=split(row["minimums"]),
        care=Care(*(care[name] for name in Care._fields)) if care else None,
        commons_file=row["commons_file"] or None,
    )


def term(key: str, language: str) -> str:
    return table("terms")[key][_supported(language)]


def _supported(language: str) -> str:
    return language if language in LANGUAGES else "en"


def split(cell: str) -> tuple[str, ...]:
    return tuple(cell.split("|")) if cell else ()


def _number(cell: str) -> int | None:
    return int(cell) if cell else None


def _span(cell: str) -> Span | None:
    ends = cell.split("-")
    return Span(float(ends[0]), float(ends[-1])) if cell else None
