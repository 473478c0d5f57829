"""The answer for a photo, or for a folder of one dog's photos, and what is said about it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.combining import combine, may_be_one_dog, shows_one_dog
from core.breeds import Breed, breeds
from core.verdict import Doubt, Guess, Kind, Verdict

BREEDS_SHOWN = 3
DOUBTS = {
    Doubt.RELATIVES: "close relatives",
    Doubt.MIX: "probably a mix",
    Doubt.POOR_PHOTO: "hard to see",
    Doubt.UNFAMILIAR: "unlike the breeds that the model knows",
}
# The heaviest that a breed of each size is, in the middle of its range.
SIZES_UP_TO_KG = {"small": 10, "medium": 25, "large": 45}


@dataclass(frozen=True)
class Result:
    path: str
    answer: Verdict | str
    """A verdict, or why there is none."""
    photos: tuple[str, ...] = ()
    """For a folder, the files that its answer comes from."""
    may_be_several_dogs: bool = False

    def with_top(self, top: int) -> Result:
        if not isinstance(self.answer, Verdict):
            return self
        subjects = [s.model_copy(update={"breeds": s.breeds[:top]}) for s in self.answer.subjects]
        return replace(self, answer=self.answer.model_copy(update={"subjects": tuple(subjects)}))

    @property
    def kind(self) -> str:
        return self.answer.kind if isinstance(self.answer, Verdict) else "error"

    @property
    def sure(self) -> bool:
        return isinstance(self.answer, Verdict) and self.answer.sure

    @property
    def breeds(self) -> Sequence[Guess]:
        """A dog's. A look-alike, or the nearest of a few labels, would pass for a breed."""
        answer = self.answer
        if not (isinstance(answer, Verdict) and answer.kind is Kind.DOG):
            return ()
        return () if answer.subjects[0].doubt is Doubt.UNFAMILIAR else answer.breeds[:BREEDS_SHOWN]

    @property
    def size(self) -> str:
        return _size(breed) if (breed := self._first_breed) else ""

    @property
    def group(self) -> str:
        return breed.group_in("en") if (breed := self._first_breed) else ""

    @property
    def _first_breed(self) -> Breed | None:
        return breeds().get(self.breeds[0].id) if self.breeds else None

    @property
    def note(self) -> str:
        answer = self.answer
        if not isinstance(answer, Verdict):
            return answer
        if answer.kind is not Kind.DOG:
            return (answer.not_a_dog or "").replace("-", " ")
        main, dogs = answer.subjects[0], sum(one.kind is Kind.DOG for one in answer.subjects)
        notes = [
            DOUBTS[main.doubt] if main.doubt else "",
            f"perhaps a {main.cross}" if main.cross else "",
            f"the largest of {dogs} dogs" if dogs > 1 else "",
            "the photos may be of different dogs" if self.may_be_several_dogs else "",
        ]
        return ", ".join(filter(None, notes))


def _size(breed: Breed) -> str:
    if breed.weight_kg is None:
        return breed.size_in("en") or ""
    weight = sum(breed.weight_kg) / 2
    return next((size for size, most in SIZES_UP_TO_KG.items() if weight <= most), "very large")


def per_folder(results: Iterable[Result]) -> Iterator[Result]:
    """One result for each folder, after one for each file that gave an error."""
    folders: defaultdict[str, dict[str, Verdict]] = defaultdict(dict)
    for result in results:
        if isinstance(result.answer, Verdict):
            folder = os.path.dirname(result.path) or "."  # noqa: PTH120 - Path would tidy it
            folders[folder][result.path] = result.answer
        else:
            yield result
    for folder, verdicts in folders.items():
        yield _combined(folder, verdicts)


def _combined(folder: str, verdicts: dict[str, Verdict]) -> Result:
    dogs = {path: verdict for path, verdict in verdicts.items() if verdict.kind is Kind.DOG}
    # Beside another dog, the largest may not be the folder's own.
    chosen = {path: verdict for path, verdict in dogs.items() if shows_one_dog(verdict)} or dogs
    if len(chosen) < 2:
        path, verdict = next(iter((chosen or verdicts).items()))
        return Result(folder, verdict, (path,))
    verdict, agree = combine(list(chosen.values())), may_be_one_dog(list(chosen.values()))
    if not agree:
        dog = verdict.subjects[0].model_copy(update={"sure": False})
        verdict = verdict.model_copy(update={"subjects": (dog,)})
    return Result(folder, verdict, tuple(chosen), may_be_several_dogs=not agree)


def summary(results: Sequence[Result], noun: str) -> str:
    kinds = Counter(result.kind for result in results)
    sure = [result.breeds[0].name for result in results if result.sure]
    dogs = kinds[Kind.DOG]
    parts = [
        f"{dogs:,} with a dog ({len(sure):,} sure, {dogs - len(sure):,} unsure)" if dogs else "",
        f"{kinds[Kind.HUMAN]:,} with a person" if kinds[Kind.HUMAN] else "",
        f"{kinds[Kind.OTHER]:,} with neither" if kinds[Kind.OTHER] else "",
    ]
    answered = len(results) - kinds["error"]
    sentences = [f"{_count(answered, noun)}: {', '.join(filter(None, parts))}."] if answered else []
    if kinds["error"]:
        sentences.append(f"{_count(kinds['error'], 'error')}.")
    if len(sure) > 1:
        commonest = (f"{name} {count:,}" for name, count in Counter(sure).most_common(BREEDS_SHOWN))
        sentences.append(f"Commonest when sure: {', '.join(commonest)}.")
    return " ".join(sentences)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
