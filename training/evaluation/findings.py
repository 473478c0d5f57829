"""What the figures mean for their reader: a verdict, each breed's result, and suspect labels."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from scipy import stats

from core.breeds import breeds
from core.verdict import Kind
from training.data.conventions import CROSSES_SET
from training.evaluation.metrics import NO_BREED, grouped, rate, truth_and_guess
from training.evaluation.predictions import Prediction
from training.record import Record

# With fewer, a share's 95% interval is wider than about 10 points either way.
ENOUGH_PHOTOS = 60
ENOUGH_PHOTOS_OF_A_BREED = 10
SIGNIFICANCE = 0.05
# A label is suspect if it gets under the first probability, and another breed over the second.
SUSPECT_LABEL_BELOW, SUSPECT_RIVAL_FROM = 0.05, 0.7


@dataclass(frozen=True)
class Measured:
    """One model's answers. Models that are compared answer the same photos, in the same order."""

    name: str
    answers: Sequence[Prediction]
    record: Record | None
    labels: int
    """How many it knows."""

    @property
    def dogs(self) -> list[Prediction]:
        return [answer for answer in self.answers if answer.photo.breeds]

    def among(self, known: Collection[str]) -> Measured:
        """As if it knew only these breeds."""
        return replace(self, answers=[a.among(known) if a.dog_breeds else a for a in self.answers])


def verdict(model: Measured, shipped: Measured | None) -> list[str]:
    """A few plain sentences, the most important first."""
    dogs = model.dogs
    if not dogs:
        right = sum(answer.kind is answer.photo.kind for answer in model.answers)
        return [
            f"It rightly says dog, human or neither for {_share(right, len(model.answers))}.",
            "No photo has a breed to compare with.",
        ]
    sentences = [f"It names the right breed first for {_share(_right(dogs), len(dogs))}."]
    if shipped:
        sentences.append(_beside(dogs, shipped))
    if len(dogs) < ENOUGH_PHOTOS:
        sentences.insert(0, _too_few(dogs))
    sure = [dog for dog in dogs if dog.sure]
    sentences.append(
        f"It is sure of {len(sure):,}, and wrong about {len(sure) - _right(sure):,} of those."
        if sure
        else "It is sure of none of them."
    )
    if model.labels < len(breeds()):
        sentences.append(
            f"It knows only {model.labels:,} labels, so it is wrong about every dog of another "
            "breed, however good these figures are."
        )
    return sentences


def _right(dogs: Sequence[Prediction]) -> int:
    return sum(dog.right_within(1) for dog in dogs)


def _share(count: int, total: int) -> str:
    return f"{count:,} of {total:,} photo{'s' if total > 1 else ''} ({count / total:.0%})"


def _too_few(dogs: Sequence[Prediction]) -> str:
    top1 = rate(dog.right_within(1) for dog in dogs)
    assert top1
    assert top1.interval
    low, high = top1.interval
    return (
        f"There are too few photos to tell how good it is: its true score may be anywhere from "
        f"{low:.0%} to {high:.0%}. Measure it on {ENOUGH_PHOTOS} or more."
    )


def _beside(dogs: Sequence[Prediction], shipped: Measured) -> str:
    """By McNemar's exact test, which counts the photos that only one of the two gets right."""
    outcomes = Counter(
        (ours.right_within(1), theirs.right_within(1))
        for ours, theirs in zip(dogs, shipped.dogs, strict=True)
    )
    gained, lost = outcomes[True, False], outcomes[False, True]
    if gained == lost:
        conclusion = "so the two are level"
    elif stats.binomtest(gained, gained + lost).pvalue >= SIGNIFICANCE:
        conclusion = "and on these photos the difference may be chance"
    else:
        conclusion = f"so this model is {'better' if gained > lost else 'worse'} on such photos"
    right = _right(shipped.dogs)
    sentence = f"The {shipped.name} model gets {right:,} ({right / len(dogs):.0%}), {conclusion}."
    if new := sum(breeds().keys().isdisjoint(dog.photo.breeds) for dog in dogs):
        sentence += f" It does not know the labels of {new:,} of them."
    return sentence


@dataclass(frozen=True)
class BreedRow:
    breeds: tuple[str, ...]
    """Several for a coarse label."""
    photos: int
    right: int
    shipped_right: int | None
    sure_and_wrong: int
    mistaken_for: str
    """The commonest wrong breed, if any."""

    @property
    def has_few_photos(self) -> bool:
        return self.photos < ENOUGH_PHOTOS_OF_A_BREED


def by_breed(model: Measured, shipped: Measured | None) -> list[BreedRow]:
    """The weakest first."""

    def label(dog: Prediction) -> str:
        return "|".join(dog.photo.breeds)

    theirs = grouped(shipped.dogs, label) if shipped else {}
    rows = []
    for key, dogs in grouped(model.dogs, label).items():
        wrong = [dog for dog in dogs if not dog.right_within(1)]
        guesses = Counter(truth_and_guess(dog)[1] for dog in wrong)
        rows.append(
            BreedRow(
                breeds=dogs[0].photo.breeds,
                photos=len(dogs),
                right=len(dogs) - len(wrong),
                shipped_right=_right(theirs[key]) if shipped else None,
                sure_and_wrong=sum(dog.sure for dog in wrong),
                mistaken_for=guesses.most_common(1)[0][0] if guesses else NO_BREED,
            )
        )
    return sorted(rows, key=lambda row: row.right / row.photos)


def suspects(model: Measured, shipped: Measured | None) -> list[Prediction]:
    """The answers whose photos are probably mislabelled, the plainest first.

    The shipped model must agree where it knows the label: a weak model's mistakes are its own.
    """
    found = []
    for ours, theirs in zip(model.dogs, (shipped or model).dogs, strict=True):
        knows_label = not breeds().keys().isdisjoint(ours.photo.breeds)
        witness = theirs if knows_label else ours
        if _contradicts(witness) and not ours.right_within(1) and ours.photo.set != CROSSES_SET:
            found.append(witness)
    return sorted(found, key=lambda dog: -dog.probabilities[0] if dog.dog_breeds else 0)


def _contradicts(dog: Prediction) -> bool:
    if dog.kind is not Kind.DOG:
        return True
    labelled = [breed in dog.photo.breeds for breed in dog.breeds]
    return bool(
        any(labelled)
        and dog.probabilities[labelled].sum() < SUSPECT_LABEL_BELOW
        and dog.probabilities[0] >= SUSPECT_RIVAL_FROM
    )
