"""Which breeds or crosses someone means, by a name alone or by the names in a sentence."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from core.breed_search import FILLERS, search_breeds
from core.breeds import LANGUAGES, Breed, by_popularity, match_breed, plain_words
from core.crosses import BreedOrCross, crosses
from core.new_labels import NewLabel, new_labels, search_new_labels

_MOST_WORDS = 5
_SHORTEST_GUESS = 4  # "cat" is not short for the Cattle Dog
_SHORTEST_BY_SOUND = 6

# Plurals and cases. Names and what is typed lose the same endings, so a stem need not be a word.
_ENDING = re.compile(
    r"(?<=\w{3})(es|s|e|ами|ями|ого|ому|ов|ев|ів|еи|ом|ои|ою|ая|ии|ыи|ое|ые|ие|их|ых|ую|ах|ам"
    r"|[аыиуеяіью])$"
)
_SOUNDS = (("oo|ou", "u"), ("ee|ie|y", "i"), ("ck|c(?!h)", "k"), ("о", "а"), (r"(.)\1", r"\1"))
# Nouns that several breeds share. Other parts of names, such as "long" or "small", are just words.
_SHARED_NOUNS = """
    corgi laika spitz terrier spaniel retriever shepherd sheepdog setter mastiff pinscher hound
    schnauzer coonhound doodle pastor podenco mastin schaferhund sennenhund корги коргі лайка шпиц
    шпіц терьер терєр спаниель спанієль ретривер овчарка вівчарка сеттер сетер мастиф пинчер пінчер
    шнауцер гончая
"""


class Match(NamedTuple):
    candidates: tuple[BreedOrCross, ...]
    """Best first. With several that are not `near`, the name belongs to them all."""
    near: bool = False
    """It was misspelt or unfinished, and this is the closest."""

    @property
    def is_ambiguous(self) -> bool:
        return len(self.candidates) > 1 and not self.near


class Mention(NamedTuple):
    start: int
    end: int
    match: Match


def match_name(name: str) -> Match | None:
    """What a name means, in any number or case, or spelt as it sounds."""
    if breed := match_breed(name):
        return Match((breed,))
    words = plain_words(name)
    return _look_up(words) or _look_up([word for word in words if word not in FILLERS])


def guess_name(name: str, language: str) -> Match | None:
    """The same, or else the nearest names, for text that is known to be meant as one."""
    if match := match_name(name):
        return match
    letters = "".join(word for word in plain_words(name) if word not in FILLERS)
    found = search_names(name, language) if len(letters) >= _SHORTEST_GUESS else []
    return Match(tuple(found), near=True) if found else None


def search_names(query: str, language: str) -> list[Breed | NewLabel]:
    """The model's new labels and then the breeds that match, except that an exact name is first."""
    found: list[Breed | NewLabel] = [*search_new_labels(query), *search_breeds(query, language)]
    exact = match_breed(query)
    return sorted(found, key=lambda one: one is not exact)


def mentions_in(words: Sequence[str]) -> list[Mention]:
    """The names among a sentence's plain words, from the left, each as long as it can be."""
    found, start = [], 0
    while start < len(words):
        for end in range(min(start + _MOST_WORDS, len(words)), start, -1):
            if match := _look_up(words[start:end]):
                found.append(Mention(start, end, match))
                start = end
                break
        else:
            start += 1
    return found


def _look_up(words: Sequence[str]) -> Match | None:
    if FILLERS.issuperset(words):  # "dog" has the stem of "doge"
        return None
    by_stem, by_sound = _index(new_labels())
    if found := by_stem.get(_stems(words)):
        return Match(found)
    sound = _sound(words)
    if len(sound) >= _SHORTEST_BY_SOUND and (one := by_sound.get(sound)):
        return Match((one,), near=True)
    return None


def _stems(words: Iterable[str]) -> str:
    return "".join(_ENDING.sub("", re.sub(r"(?<=\w{3})(ies|ie|ys|y)$", "i", w)) for w in words)


def _sound(words: Iterable[str]) -> str:
    text = _stems(words)
    for spelling, sound in _SOUNDS:
        text = re.sub(spelling, sound, text)
    return text


@cache
def _index(
    added: tuple[NewLabel, ...],
) -> tuple[dict[str, tuple[BreedOrCross, ...]], dict[str, BreedOrCross]]:
    nouns = {_stems([noun]) for noun in plain_words(_SHARED_NOUNS)}
    by_stem: dict[str, tuple[BreedOrCross, ...]] = {}
    by_sound: dict[str, BreedOrCross] = {}
    sharing: defaultdict[str, dict[str, BreedOrCross]] = defaultdict(dict)
    everything: list[BreedOrCross] = [*by_popularity(), *added, *crosses().values()]
    for one in everything:
        names = {n for code in LANGUAGES for n in (one.name_in(code), *one.aliases_in(code))}
        for words in map(plain_words, names):
            by_stem.setdefault(_stems(words), (one,))
            by_sound.setdefault(_sound(words), one)
            for stem in (_stems([word]) for word in words):
                if (noun := "doodl" if stem.endswith("doodl") else stem) in nouns:
                    sharing[noun][one.id] = one
    return {noun: tuple(each.values()) for noun, each in sharing.items()} | by_stem, by_sound
