"""The figures, each a pure function of answers. docs/training.md defines them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import permutations
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import stats
from sklearn.metrics import precision_recall_fscore_support

from core.verdict import Kind
from training.answers import Answer

CALIBRATION_BINS = 10
BOOTSTRAP_ROUNDS = 1000
LEAST_PROBABILITY = 1e-7
NO_BREED = ""


class Figure(BaseModel, frozen=True):
    value: float
    count: int
    """How many photos, or dogs or people, it was measured on."""
    interval: tuple[float, float] | None = None
    """At 95%."""
    unit: Literal["share", "number", "count"] = "share"

    def __str__(self) -> str:
        style = {"share": ".1%", "number": ".3f", "count": ".0f"}[self.unit]
        ends = " to ".join(format(end, style).rstrip("%") for end in self.interval or ())
        return format(self.value, style) + (f" ({ends})" if ends else "")


Figures = dict[str, Figure]


class Bin(BaseModel, frozen=True):
    probability: float
    accuracy: float
    count: int


class Confusion(BaseModel, frozen=True):
    """Photos of `breed` that were answered with `mistaken_for`."""

    breed: str
    mistaken_for: str
    count: int


def rate(outcomes: Iterable[bool]) -> Figure | None:
    """With Wilson's interval."""
    tally = Counter(outcomes)
    if not tally:
        return None
    interval = stats.binomtest(tally[True], tally.total()).proportion_ci(method="wilson")
    return Figure(value=tally[True] / tally.total(), count=tally.total(), interval=tuple(interval))


def _bootstrap(
    rows: NDArray[np.float64],
    statistic: Callable[[NDArray[np.float64]], float],
    unit: Literal["share", "number"],
) -> Figure | None:
    if not len(rows):
        return None
    random = np.random.default_rng(0)
    draws = [statistic(random.choice(rows, len(rows))) for _ in range(BOOTSTRAP_ROUNDS)]
    low, high = np.percentile(draws, [2.5, 97.5])
    return Figure(value=statistic(rows), count=len(rows), interval=(low, high), unit=unit)


def measured(**figures: Figure | None) -> Figures:
    return {name: figure for name, figure in figures.items() if figure is not None}


def grouped(answers: Iterable[Answer], key: Callable[[Answer], str]) -> dict[str, list[Answer]]:
    groups = defaultdict(list)
    for answer in answers:
        groups[key(answer)].append(answer)
    return dict(sorted(groups.items()))


def breed_figures(answers: Sequence[Answer], among: Collection[str] | None = None) -> Figures:
    """`among` limits the ranking. Calibration and `sure` are judged on all that the model said."""
    dogs = [answer for answer in answers if answer.photo.breeds]
    if not dogs:
        return {}
    ranked = dogs if among is None else [answer.among(among) for answer in dogs]
    truths, guesses = zip(*map(truth_and_guess, ranked), strict=True)
    precision, recall, f1, _ = precision_recall_fscore_support(
        truths, guesses, average="weighted", zero_division=0
    )
    return measured(
        top1=rate(answer.right_within(1) for answer in ranked),
        top5=rate(answer.right_within(5) for answer in ranked),
        loss=_bootstrap(_losses(ranked), lambda losses: float(losses.mean()), "number"),
        precision=Figure(value=precision, count=len(dogs)),
        recall=Figure(value=recall, count=len(dogs)),
        f1=Figure(value=f1, count=len(dogs)),
        calibration_error=_bootstrap(_claims(dogs), _calibration_error, "number"),
        sure=rate(answer.sure for answer in dogs),
        sure_and_right=rate(answer.right_within(1) for answer in dogs if answer.sure),
    )


def truth_and_guess(answer: Answer) -> tuple[str, str]:
    """Of a coarse label's breeds, the truth is the one that was guessed, or else the first."""
    guess = answer.dog_breeds[0] if answer.dog_breeds else NO_BREED
    return guess if guess in answer.photo.breeds else answer.photo.breeds[0], guess


def _losses(answers: Sequence[Answer]) -> NDArray[np.float64]:
    """Only where the model gave the right breed a probability at all."""
    losses = []
    for answer in answers:
        right = [i for i, breed in enumerate(answer.dog_breeds) if breed in answer.photo.breeds]
        if right:
            losses.append(-np.log(np.clip(answer.probabilities[right].sum(), LEAST_PROBABILITY, 1)))
    return np.array(losses)


def _claims(answers: Sequence[Answer]) -> NDArray[np.float64]:
    """A row for each breed that was named first: its probability, and whether it was right."""
    named = [answer for answer in answers if answer.photo.breeds and answer.dog_breeds]
    return np.array([(a.probabilities[0], a.right_within(1)) for a in named]).reshape(-1, 2)


def _bin_of(claims: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.minimum(claims[:, 0] * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.int64)


def _calibration_error(claims: NDArray[np.float64]) -> float:
    gaps = np.bincount(_bin_of(claims), weights=claims[:, 0] - claims[:, 1])
    return float(np.abs(gaps).sum() / len(claims))


def calibration(answers: Sequence[Answer]) -> list[Bin]:
    claims = _claims(answers)
    bins = [claims[_bin_of(claims) == index] for index in range(CALIBRATION_BINS)]
    return [
        Bin(probability=rows[:, 0].mean(), accuracy=rows[:, 1].mean(), count=len(rows))
        for rows in bins
        if len(rows)
    ]


def confusions(answers: Sequence[Answer]) -> list[Confusion]:
    """Most frequent first."""
    pairs = Counter(truth_and_guess(answer) for answer in answers if answer.photo.breeds)
    return [
        Confusion(breed=truth, mistaken_for=guess, count=count)
        for (truth, guess), count in sorted(pairs.items(), key=lambda item: (-item[1], item[0]))
        if guess not in (truth, NO_BREED)
    ]


def kind_figures(answers: Sequence[Answer]) -> Figures:
    return measured(
        kind_right=rate(answer.kind is answer.photo.kind for answer in answers),
        **{f"called_{kind}": rate(answer.kind is kind for answer in answers) for kind in Kind},
    )


def _lookalikes(answer: Answer) -> tuple[str, ...]:
    return answer.breeds if answer.photo.kind is answer.kind is Kind.HUMAN else ()


def ethnic_group(answer: Answer) -> str:
    """FairFace's own label. Other sources use `group` for other things."""
    return answer.photo.group if answer.photo.source == "fairface" else ""


def lookalike_figures(answers: Sequence[Answer]) -> Figures:
    faces = [answer for answer in answers if _lookalikes(answer)]
    if not faces:
        return {}
    firsts = Counter(answer.breeds[0] for answer in faces)
    commonest = firsts.most_common(1)[0][0]
    return measured(
        lookalikes_used=Figure(value=len(firsts), count=len(faces), unit="count"),
        commonest_lookalike=rate(answer.breeds[0] == commonest for answer in faces),
        lookalike_bias=_bias([answer for answer in faces if ethnic_group(answer)]),
    )


def _bias(faces: Sequence[Answer]) -> Figure | None:
    groups, firsts = [ethnic_group(a) for a in faces], [a.breeds[0] for a in faces]
    if len(set(groups)) < 2 or len(set(firsts)) < 2:
        return None
    table = stats.contingency.crosstab(groups, firsts).count
    test = stats.chi2_contingency(table, correction=False)
    return Figure(value=test.statistic / test.dof, count=len(faces), unit="number")


def steadiness_figures(answers: Sequence[Answer]) -> Figures:
    """For the sets named `same-...`, whose `group` is one dog or one person."""
    repeated = (a for a in answers if a.photo.set.startswith("same-") and a.photo.group)
    groups = grouped(repeated, lambda answer: f"{answer.photo.kind} {answer.photo.group}")
    individuals = [shots for shots in groups.values() if len(shots) > 1]
    dogs = [shots for shots in individuals if shots[0].photo.kind is Kind.DOG]
    people = [shots for shots in individuals if shots[0].photo.kind is Kind.HUMAN]
    # A person's pairs are not independent of each other, so the interval resamples people.
    pairs = np.array([_steady_pairs(shots) for shots in people], float)
    return measured(
        same_dog_agreement=rate(
            bool(shots[0].dog_breeds) and len({a.dog_breeds[:1] for a in shots}) == 1
            for shots in dogs
        ),
        lookalike_steadiness=_bootstrap(
            pairs, lambda rows: float(rows[:, 0].sum() / rows[:, 1].sum()), "share"
        ),
    )


def _steady_pairs(shots: Sequence[Answer]) -> tuple[int, int]:
    pairs = list(permutations(map(_lookalikes, shots), 2))
    return sum(bool(one) and one[0] in other[:5] for one, other in pairs), len(pairs)
