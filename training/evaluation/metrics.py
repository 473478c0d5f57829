"""The metrics, each a pure function of predictions. docs/training.md defines them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import permutations
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import stats
from sklearn.metrics import precision_recall_fscore_support

from core.verdict import Doubt, Kind
from training.data.conventions import CROSSES_SET
from training.evaluation.predictions import Prediction

CALIBRATION_BINS = 10
BOOTSTRAP_ROUNDS = 1000
LEAST_PROBABILITY = 1e-7
NO_BREED = ""


class Metric(BaseModel, frozen=True):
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


Metrics = dict[str, Metric]


class Bin(BaseModel, frozen=True):
    probability: float
    accuracy: float
    count: int


class Confusion(BaseModel, frozen=True):
    """Photos of `breed` that were answered with `mistaken_for`."""

    breed: str
    mistaken_for: str
    count: int


def rate(outcomes: Iterable[bool]) -> Metric | None:
    """The share of true outcomes, with Wilson's interval."""
    tally = Counter(outcomes)
    if not tally:
        return None
    interval = stats.binomtest(tally[True], tally.total()).proportion_ci(method="wilson")
    return Metric(value=tally[True] / tally.total(), count=tally.total(), interval=tuple(interval))


def _bootstrap(
    rows: NDArray[np.float64],
    statistic: Callable[[NDArray[np.float64]], float],
    unit: Literal["share", "number"],
) -> Metric | None:
    if not len(rows):
        return None
    value = statistic(rows)
    if len(rows) == 1:  # scipy refuses to resample one row
        return Metric(value=value, count=1, interval=(value, value), unit=unit)
    resampled = stats.bootstrap(
        [np.arange(len(rows))],
        lambda chosen: statistic(rows[chosen]),
        n_resamples=BOOTSTRAP_ROUNDS,
        vectorized=False,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    interval = tuple(resampled.confidence_interval)
    return Metric(value=value, count=len(rows), interval=interval, unit=unit)


def measured(**figures: Metric | None) -> Metrics:
    return {name: figure for name, figure in figures.items() if figure is not None}


def grouped(
    predictions: Iterable[Prediction], key: Callable[[Prediction], str]
) -> dict[str, list[Prediction]]:
    groups = defaultdict(list)
    for prediction in predictions:
        groups[key(prediction)].append(prediction)
    return dict(sorted(groups.items()))


def breed_metrics(
    predictions: Sequence[Prediction], among: Collection[str] | None = None
) -> Metrics:
    """The metrics of breed answers. `among` limits the ranking, but not calibration or `sure`."""
    dogs = [prediction for prediction in predictions if prediction.photo.breeds]
    if not dogs:
        return {}
    ranked = dogs if among is None else [prediction.among(among) for prediction in dogs]
    truths, guesses = zip(*map(truth_and_guess, ranked), strict=True)
    precision, recall, f1, _ = precision_recall_fscore_support(
        truths, guesses, average="weighted", zero_division=0
    )
    return measured(
        top1=rate(prediction.right_within(1) for prediction in ranked),
        top5=rate(prediction.right_within(5) for prediction in ranked),
        loss=_bootstrap(_losses(ranked), lambda losses: float(losses.mean()), "number"),
        precision=Metric(value=precision, count=len(dogs)),
        recall=Metric(value=recall, count=len(dogs)),
        f1=Metric(value=f1, count=len(dogs)),
        calibration_error=_bootstrap(_claims(dogs), _calibration_error, "number"),
        sure=rate(prediction.sure for prediction in dogs),
        sure_and_right=rate(prediction.right_within(1) for prediction in dogs if prediction.sure),
    )


def truth_and_guess(prediction: Prediction) -> tuple[str, str]:
    """The right breed and the first guess. Of a coarse label's breeds, the guessed one is right."""
    guess = prediction.dog_breeds[0] if prediction.dog_breeds else NO_BREED
    return guess if guess in prediction.photo.breeds else prediction.photo.breeds[0], guess


def _losses(predictions: Sequence[Prediction]) -> NDArray[np.float64]:
    """Each photo's cross-entropy, where the model gave the right breed a probability at all."""
    losses = []
    for prediction in predictions:
        right = [
            i for i, breed in enumerate(prediction.dog_breeds) if breed in prediction.photo.breeds
        ]
        if right:
            losses.append(
                -np.log(np.clip(prediction.probabilities[right].sum(), LEAST_PROBABILITY, 1))
            )
    return np.array(losses)


def _claims(predictions: Sequence[Prediction]) -> NDArray[np.float64]:
    """A row for each breed that was named first: its probability, and whether it was right."""
    named = [
        prediction
        for prediction in predictions
        if prediction.photo.breeds and prediction.dog_breeds
    ]
    return np.array([(a.probabilities[0], a.right_within(1)) for a in named]).reshape(-1, 2)


def _bin_of(claims: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.minimum(claims[:, 0] * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.int64)


def _calibration_error(claims: NDArray[np.float64]) -> float:
    gaps = np.bincount(_bin_of(claims), weights=claims[:, 0] - claims[:, 1])
    return float(np.abs(gaps).sum() / len(claims))


def calibration(predictions: Sequence[Prediction]) -> list[Bin]:
    claims = _claims(predictions)
    bins = [claims[_bin_of(claims) == index] for index in range(CALIBRATION_BINS)]
    return [
        Bin(probability=rows[:, 0].mean(), accuracy=rows[:, 1].mean(), count=len(rows))
        for rows in bins
        if len(rows)
    ]


def confusions(predictions: Sequence[Prediction]) -> list[Confusion]:
    """Which breeds were taken for which, most frequent first."""
    purebred = (each for each in predictions if each.photo.breeds and each.photo.set != CROSSES_SET)
    pairs = Counter(map(truth_and_guess, purebred))
    return [
        Confusion(breed=truth, mistaken_for=guess, count=count)
        for (truth, guess), count in sorted(pairs.items(), key=lambda item: (-item[1], item[0]))
        if guess not in (truth, NO_BREED)
    ]


def kind_metrics(predictions: Sequence[Prediction]) -> Metrics:
    return measured(
        kind_right=rate(prediction.kind is prediction.photo.kind for prediction in predictions),
        **{
            f"called_{kind}": rate(prediction.kind is kind for prediction in predictions)
            for kind in Kind
        },
    )


def everyday_metrics(predictions: Sequence[Prediction], familiar: Collection[str] = ()) -> Metrics:
    """What can be measured of dogs with no one breed. `familiar` are the breeds that people own."""
    dogs = [each for each in predictions if each.photo.kind is Kind.DOG]
    unlabelled = [each for each in dogs if each.dog_breeds and not each.photo.breeds]
    doubts = [each.doubt for each in dogs if each.dogs and not each.sure]
    return measured(
        obscure=rate(each.breeds[0] not in familiar for each in unlabelled if familiar),
        sure_and_no_parent=rate(
            each.sure and not each.right_within(1) for each in dogs if each.photo.set == CROSSES_SET
        ),
        cross_named=rate(bool(each.cross) for each in dogs if each.photo.traits.is_everyday),
        cross_right=rate(
            each.cross == each.photo.group
            for each in dogs
            if each.cross and each.photo.set == CROSSES_SET
        ),
        several_found=rate(each.dogs > 1 for each in dogs if each.photo.has_several_dogs),
        counted_twice=rate(each.dogs > 1 for each in dogs if len(each.photo.dog_boxes) == 1),
        **{f"doubt_{kind.name.lower()}": rate(doubt is kind for doubt in doubts) for kind in Doubt},
    )


def _lookalikes(prediction: Prediction) -> tuple[str, ...]:
    return prediction.breeds if prediction.photo.kind is prediction.kind is Kind.HUMAN else ()


def ethnic_group(prediction: Prediction) -> str:
    return prediction.photo.traits.ethnic_group


def lookalike_metrics(predictions: Sequence[Prediction]) -> Metrics:
    faces = [prediction for prediction in predictions if _lookalikes(prediction)]
    if not faces:
        return {}
    firsts = Counter(prediction.breeds[0] for prediction in faces)
    commonest = firsts.most_common(1)[0][0]
    return measured(
        lookalikes_used=Metric(value=len(firsts), count=len(faces), unit="count"),
        commonest_lookalike=rate(prediction.breeds[0] == commonest for prediction in faces),
        lookalike_kept=rate(a.kept_when_resized for a in faces if a.kept_when_resized is not None),
        lookalike_bias=_bias([prediction for prediction in faces if ethnic_group(prediction)]),
    )


def _bias(faces: Sequence[Prediction]) -> Metric | None:
    groups, firsts = [ethnic_group(a) for a in faces], [a.breeds[0] for a in faces]
    if len(set(groups)) < 2 or len(set(firsts)) < 2:
        return None
    table = stats.contingency.crosstab(groups, firsts).count
    test = stats.chi2_contingency(table, correction=False)
    return Metric(value=test.statistic / test.dof, count=len(faces), unit="number")


def steadiness_metrics(predictions: Sequence[Prediction]) -> Metrics:
    """How alike the answers are for several photos of one dog, or of one person."""
    repeated = (each for each in predictions if each.photo.traits.individual)
    groups = grouped(repeated, lambda each: f"{each.photo.kind} {each.photo.traits.individual}")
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


def _steady_pairs(shots: Sequence[Prediction]) -> tuple[int, int]:
    pairs = list(permutations(map(_lookalikes, shots), 2))
    return sum(bool(one) and one[0] in other[:5] for one, other in pairs), len(pairs)
