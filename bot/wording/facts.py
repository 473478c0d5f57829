"""A breed's facts: its page, one fact, and two breeds side by side."""

from collections.abc import Sequence
from enum import Enum, auto

from markupsafe import Markup

from bot.wording.breeds import bold, mid_sentence
from bot.wording.language import Language, Units, lines, paragraphs
from core.breeds import Breed, Span, similar_breeds, term
from core.crosses import BreedOrCross, Cross
from core.new_labels import NewLabel

SIMILAR = 3
_INCH_CM, _POUND_KG = 2.54, 0.4536


class Fact(Enum):
    ORIGIN = auto()
    GROUP = auto()
    SIZE = auto()
    LIFE_SPAN = auto()
    ENERGY = auto()
    SHEDDING = auto()
    GROOMING = auto()
    SIMILAR = auto()
    CHARACTER = auto()


_LISTED = [fact for fact in Fact if fact is not Fact.CHARACTER]
_COMPARED = Fact.SIZE, Fact.LIFE_SPAN, Fact.ENERGY, Fact.SHEDDING, Fact.GROOMING, Fact.CHARACTER


def about(language: Language, one: BreedOrCross) -> Markup:
    if isinstance(one, NewLabel):
        return lines([bold(one.name), one.description or _no_description(language)])
    if isinstance(one, Cross):
        return _about_cross(language, one) if one.parents else _about_mix(language)
    values = {fact: _value(language, one, fact) for fact in _LISTED}
    return paragraphs(
        lines([bold(one.name_in(language.code)), one.character_in(language.code)]),
        lines(f"{_heading(language, fact)}: {value}" for fact, value in values.items() if value),
    )


def summary(language: Language, breed: Breed | NewLabel) -> str:
    """One plain line for a list of search results."""
    if isinstance(breed, NewLabel):
        return " ".join(breed.description.split()) or _no_description(language)
    facts = Fact.ORIGIN, Fact.SIZE, Fact.LIFE_SPAN
    return " · ".join(filter(None, (_value(language, breed, fact) for fact in facts)))


def one_fact(language: Language, asked: Sequence[BreedOrCross], fact: Fact) -> Markup:
    """A cross is answered by its parents."""
    rows = []
    for one in asked:
        if not isinstance(one, Cross):
            rows.append(_row(language, one, fact))
        elif one.parents:
            name = bold(one.name_in(language.code))
            rows.append(language.say("{cross} can take after either parent:", cross=name))
            rows += [_row(language, parent, fact) for parent in one.parents]
        else:
            rows.append(
                language.say(
                    "With a mixed breed that depends on the parents, so I can't say. "
                    "/top5 shows the breeds that your dog looks most like."
                )
            )
    note = Markup()
    if fact is Fact.SHEDDING:
        note = language.say("<i>No dog is free of allergens, however little it sheds.</i>")
    return paragraphs(lines([_heading(language, fact), *rows]), note)


def comparison(language: Language, first: BreedOrCross, second: BreedOrCross) -> Markup:
    def value(one: BreedOrCross, fact: Fact) -> str:
        sources = one.parents if isinstance(one, Cross) else (one,)
        values = dict.fromkeys(filter(None, (_value(language, b, fact) for b in sources)))
        return " / ".join(values) or language.label("I don't know")

    rows = []
    for fact in _COMPARED:
        heading, ours, theirs = _heading(language, fact), value(first, fact), value(second, fact)
        rows.append(
            f"{heading}: {ours}" if ours == theirs else f"{heading}\n🟠 {ours}\n🔵 {theirs}"
        )
    names = "🟠 " + bold(first.name_in(language.code)), "🔵 " + bold(second.name_in(language.code))
    return paragraphs(lines(names), lines(rows))


def related(one: BreedOrCross) -> Sequence[Breed]:
    """The breeds that its page leads on to."""
    if isinstance(one, NewLabel):
        return ()
    return one.parents if isinstance(one, Cross) else similar_breeds(one)[:SIMILAR]


def _no_description(language: Language) -> str:
    return language.label("I can recognise it in a photo, but know no facts about it.")


def _about_cross(language: Language, cross: Cross) -> Markup:
    first, second = (mid_sentence(language, p.name_in(language.code)) for p in cross.parents)
    parents = language.say(
        "A cross, typically of {first} and {second}. Each puppy takes after them in its own way.",
        first=first,
        second=second,
    )
    return paragraphs(
        lines([bold(cross.name_in(language.code)), parents]),
        comparison(language, *cross.parents),
    )


def _about_mix(language: Language) -> Markup:
    return language.say(
        "🐾 <b>Mixed breed</b>\n"
        "One of a kind: there is no other dog quite like yours. Most of the world's dogs belong to "
        "no breed, and they make wonderful friends.\n\n"
        "Send me a photo and I'll say which breeds yours looks like. "
        "Only a DNA test can tell its ancestry."
    )


def _row(language: Language, breed: Breed | NewLabel, fact: Fact) -> Markup:
    value = _value(language, breed, fact) or language.label("I don't know")
    return Markup("{}: {}").format(bold(breed.name_in(language.code)), value)


def _heading(language: Language, fact: Fact) -> str:
    return {
        Fact.ORIGIN: "🌍 " + language.label("Origin"),
        Fact.GROUP: "🐕 " + language.label("Group"),
        Fact.SIZE: "📏 " + language.label("Size"),
        Fact.LIFE_SPAN: "🎂 " + language.label("Life span"),
        Fact.ENERGY: "⚡ " + language.label("Energy"),
        Fact.SHEDDING: "🧹 " + language.label("Shedding"),
        Fact.GROOMING: "✂️ " + language.label("Grooming"),
        Fact.SIMILAR: "🐾 " + language.label("Similar breeds"),
        Fact.CHARACTER: "💛 " + language.label("Character"),
    }[fact]


def _value(language: Language, breed: Breed | NewLabel, fact: Fact) -> str | None:
    if isinstance(breed, NewLabel):
        return breed.description if fact is Fact.CHARACTER else None
    code = language.code
    match fact:
        case Fact.ORIGIN:
            return breed.origin_in(code)
        case Fact.GROUP:
            return breed.group_in(code)
        case Fact.SIZE:
            return _size(language, breed) or breed.size_in(code)
        case Fact.LIFE_SPAN:
            return language.span(breed.life_years, "duration-year") if breed.life_years else None
        case Fact.SIMILAR:
            return ", ".join(mid_sentence(language, b.name_in(code)) for b in related(breed))
        case Fact.CHARACTER:
            return breed.character_in(code)
        case Fact.ENERGY | Fact.SHEDDING | Fact.GROOMING:
            return term(getattr(breed.care, fact.name.lower()), code) if breed.care else None


def _size(language: Language, breed: Breed) -> str:
    metric, imperial = [], []
    for name, span, unit, other_unit, ratio in (
        ("height", breed.height_cm, "length-centimeter", "length-inch", _INCH_CM),
        ("weight", breed.weight_kg, "mass-kilogram", "mass-pound", _POUND_KG),
    ):
        if span:
            converted = Span(*(round(end / ratio) for end in span))
            metric.append(_figure(language, span, unit, least=name in breed.minimums))
            imperial.append(_figure(language, converted, other_unit, least=name in breed.minimums))
    if language.units is Units.BOTH and metric:
        return f"{', '.join(metric)} ({', '.join(imperial)})"
    return ", ".join(imperial if language.units is Units.IMPERIAL else metric)


def _figure(language: Language, span: Span, unit: str, *, least: bool) -> str:
    if least:
        return language.label("at least {amount}", amount=language.amount(span.low, unit))
    return language.span(span, unit)
