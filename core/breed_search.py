"""Breed search as people type: in any of our languages, half-finished, misspelt, by nickname."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from core.breeds import LANGUAGES, Breed, breeds, match_breed, plain_words

_MAX_WORDS = 8
FILLERS = frozenset(
    plain_words(
        "a an the dog dogs puppy breed perro perros cachorro raza hund welpe rasse "
        "собака пес цуценя щенок порода"
    )
)

# What a match costs. A name's cost is the sum over the typed words, and the cheapest is first.
_START_OF_A_WORD = 0
_INSIDE_A_WORD = 1
_ALIAS = 1
_FOREIGN_NAME = 3
_TYPO = 6


class _Name(NamedTuple):
    popularity: int
    language: str
    is_alias: bool

    def cost(self, language: str) -> int:
        return _ALIAS * self.is_alias + _FOREIGN_NAME * (self.language not in ("en", language))


def search_breeds(query: str, language: str = "en") -> list[Breed]:
    """The matching breeds, best first and then popular first. An empty query lists them all."""
    index = _index()
    if not query.strip():
        return list(index.breeds)
    matches = (index.match(words, typos) for words, typos in dict.fromkeys(_readings(query)))
    costs = next(filter(None, matches), {})
    ranked = sorted(
        (cost + index.names[number].cost(language), index.names[number].popularity)
        for number, cost in costs.items()
    )
    found = [index.breeds[place] for place in dict.fromkeys(place for _, place in ranked)]
    exact = match_breed(query)
    return [exact, *(breed for breed in found if breed is not exact)] if exact else found


def _readings(query: str) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Ways to read a query, the most literal first, each with whether to forgive typos."""
    words = tuple(plain_words(query)[:_MAX_WORDS])
    meant = tuple(word for word in words if word not in FILLERS)
    if words:
        yield words, False
    if meant:
        for typos in (False, True):
            yield meant, typos
            yield ("".join(meant),), typos  # "rott weiler"


class _Index:
    def __init__(self) -> None:
        # Among the breeds with no rank, the look-alikes are the well-known ones.
        self.breeds = sorted(
            breeds().values(),
            key=lambda breed: (breed.us_popularity_rank or math.inf, not breed.lookalike),
        )
        self.names: list[_Name] = []
        self._names_with: defaultdict[str, list[int]] = defaultdict(list)
        words: set[str] = set()
        for place, breed in enumerate(self.breeds):
            for language in LANGUAGES:
                for order, name in enumerate(
                    (breed.name_in(language), *breed.aliases_in(language))
                ):
                    parts = plain_words(name)
                    words.update(parts)
                    # A name run together is one more word: "germanshep", "shitzu".
                    for word in {*parts, "".join(parts)}:
                        self._names_with[word].append(len(self.names))
                    self.names.append(_Name(place, language, is_alias=order > 0))
        self._words = sorted(words)
        self._spellings = sorted(self._names_with)

    def match(self, words: Sequence[str], typos: bool) -> dict[int, int]:
        """The cost of each name that has all the words, by the name's number."""
        costs = self._match_word(words[0], typos)
        for word in words[1:]:
            more = self._match_word(word, typos) if costs else {}
            costs = {name: cost + more[name] for name, cost in costs.items() if name in more}
        return costs

    def _match_word(self, typed: str, typos: bool) -> dict[int, int]:
        found = list(self._misspelt(typed)) if typos else []
        if len(typed) >= 4:  # compounds: "hound" in "Bloodhound"
            found += [(_INSIDE_A_WORD, word) for word in self._words if typed in word]
        first, last = (bisect_left(self._spellings, typed + end) for end in ("", "\U0010ffff"))
        found += [(_START_OF_A_WORD, word) for word in self._spellings[first:last]]
        dearest_first = sorted(found, reverse=True)
        return {name: cost for cost, word in dearest_first for name in self._names_with[word]}

    def _misspelt(self, typed: str) -> Iterator[tuple[int, str]]:
        if len(typed) < 4:
            return
        for word, edits, _ in process.extract(
            typed,
            self._spellings,
            scorer=OSA.distance,
            score_cutoff=min(3, (len(typed) - 1) // 3),
            limit=None,
        ):
            # With its first letter changed, a short word is another word: "test" is not "West".
            if len(typed) > 4 or word[0] == typed[0]:
                yield _TYPO * int(edits), word
        if len(typed) >= 6:
            starts = [word[: len(typed)] for word in self._words]
            for _, _, place in process.extract(
                typed, starts, scorer=OSA.distance, score_cutoff=1, limit=None
            ):
                yield _TYPO + _INSIDE_A_WORD, self._words[place]


@cache
def _index() -> _Index:
    return _Index()
