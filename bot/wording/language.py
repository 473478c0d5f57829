"""A language's catalogue and its ways with numbers. docs/translating.md says how to add one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from functools import cache
from importlib.resources import files

from babel import Locale
from babel.messages.pofile import read_po
from babel.numbers import format_decimal, format_percent
from babel.units import format_unit
from markupsafe import Markup

from core.breeds import LANGUAGES, Span

ENGLISH = "en"


class Units(StrEnum):
    METRIC = auto()
    IMPERIAL = auto()
    BOTH = auto()


@dataclass(frozen=True)
class Language:
    code: str
    translations: Mapping[str, str] = field(repr=False)
    units: Units = Units.METRIC

    @property
    def name(self) -> str:
        """What its speakers call it."""
        return str(Locale(self.code).display_name).capitalize()

    def say(self, message: str, **values: object) -> Markup:
        """Translates a message into Telegram HTML. Values are escaped unless they are `Markup`."""
        return Markup(self.translations.get(message, message)).format(**values)

    def label(self, message: str, **values: object) -> str:
        """Translates a message into plain text, for buttons, menus, alerts and pictures."""
        return self.translations.get(message, message).format(**values)

    def percent(self, share: float) -> str:
        """Formats a share, never as 0% or 100%: no model has that certainty."""
        figure = format_percent(min(max(share, 0.01), 0.99), locale=self.code)
        return f"<{figure}" if share < 0.005 else figure

    def amount(self, number: float, unit: str) -> str:
        """Formats a number with a CLDR unit. Times are spelled out, in the right plural."""
        spelled_out = unit.startswith("duration-")
        return format_unit(number, unit, "long" if spelled_out else "short", locale=self.code)

    def span(self, span: Span, unit: str) -> str:
        high = self.amount(span.high, unit)
        if span.low == span.high:
            return high
        return f"{format_decimal(span.low, locale=self.code)}–{high}"


def get_language(tag: str | None, units: str | None = None) -> Language:
    """The language for an IETF tag such as Telegram's `es-MX`; English for one that we lack."""
    code = (tag or ENGLISH).partition("-")[0].lower()
    language = _load(code if code in LANGUAGES else ENGLISH)
    return replace(language, units=Units(units)) if units else language


def lines(parts: Iterable[str]) -> Markup:
    return Markup("\n").join(part for part in parts if part)


def paragraphs(*parts: str) -> Markup:
    return Markup("\n\n").join(part for part in parts if part)


@cache
def _load(code: str) -> Language:
    if code == ENGLISH:
        return Language(code, {}, Units.BOTH)
    with (files("bot") / "locales" / f"{code}.po").open("rb") as file:
        catalogue = read_po(file)
    finished = (entry for entry in catalogue if entry.id and entry.string and not entry.fuzzy)
    return Language(code, {str(entry.id): str(entry.string) for entry in finished})
