"""From the name of a folder, or a cell of an index, to our breeds or to a new label."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from core.breed_names import match_name
from core.breeds import Breed, breeds, match_breed, plain_words
from core.crosses import Cross
from inference.model_files.folder import Label

NUMBER_PREFIX = re.compile(r"^(n\d{8}-|\d+\s*[._-])(?=.*[^\W\d_])")
# Stanford Dogs' "cocker_spaniel" is the English one; everywhere else that name is the American.
STANFORD_NAMES = {"n02102318-cocker_spaniel": "English Cocker Spaniel"}
LETTERS_PER_TYPO, MOST_TYPOS = 5, 3


def _bare(name: str) -> str:
    return NUMBER_PREFIX.sub("", unicodedata.normalize("NFC", STANFORD_NAMES.get(name, name)))


@cache
def label_for(name: str) -> Label:
    """Our breed of that name, whatever its case, separators or number; otherwise a new label."""
    bare = _bare(name)
    if breed := match_breed(bare):
        return Label(id=breed.id, name=breed.name)
    words = re.split(r"[\s_-]+", bare.strip(" _-") or name)
    return Label(
        id="-".join(plain_words(bare)) or bare,
        name=" ".join(word[:1].upper() + word[1:] for word in words),
    )


def labels_for(name: str, new_ids: Collection[str] = ()) -> tuple[Label, ...]:
    """The right answers that a name allows: "Corgi" is either corgi, unless it is in `new_ids`."""
    label = label_for(name)
    if label.id in breeds() or label.id in new_ids:
        return (label,)
    return _breeds_meant(name) or (label,)


@cache
def _breeds_meant(name: str) -> tuple[Label, ...]:
    match = match_name(_bare(name))
    found = match.candidates if match and not match.near else ()
    ours = tuple(Label(id=one.id, name=one.name) for one in found if isinstance(one, Breed))
    return ours if len(ours) == len(found) else ()


def near_miss(name: str) -> Breed | None:
    """The breed that a new label's name may be a misspelling of."""
    if match := match_name(name):
        best = match.candidates[0]
        if isinstance(best, Cross) or match.is_ambiguous:
            return None
        if isinstance(best, Breed):
            return best
    letters = "".join(plain_words(name))
    typos = min(MOST_TYPOS, len(letters) // LETTERS_PER_TYPO)
    found = process.extractOne(letters, list(_spellings()), scorer=OSA.distance, score_cutoff=typos)
    words = plain_words(name)
    adds_a_word = found and found[0] in ("".join(words[1:]), "".join(words[:-1]))  # "Boxer X"
    return _spellings()[found[0]] if found and not adds_a_word else None


@cache
def _spellings() -> dict[str, Breed]:
    return {
        "".join(plain_words(name)): breed
        for breed in breeds().values()
        for name in (breed.name, *breed.aliases_in("en"))
    }
