"""One verdict from several photos of one dog. `python -m benchmarks.combining` measures it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from core.breeds import breeds
from core.verdict import Doubt, Guess, Kind, Subject, Verdict

SURE_FROM = 0.6
_LEAST_SUPPORT = 0.03


def shows_one_dog(verdict: Verdict) -> bool:
    """Whether exactly one subject is a dog. Whoever holds it does not matter."""
    return sum(subject.kind is Kind.DOG for subject in verdict.subjects) == 1


def may_be_one_dog(verdicts: Sequence[Verdict]) -> bool:
    """Whether photos that nobody has said to be of one dog agree well enough to be taken so."""
    if not all(map(shows_one_dog, verdicts)):
        return False
    if len({verdict.breeds[0].id for verdict in verdicts if verdict.sure}) > 1:
        return False
    best = _mean([verdict.subjects[0] for verdict in verdicts])[0].id
    return all(_supports(verdict, best) for verdict in verdicts)


def combine(verdicts: Sequence[Verdict]) -> Verdict:
    """The mean of the photos' probabilities, with the box of the first photo."""
    dogs = [verdict.subjects[0] for verdict in verdicts]
    guesses = _mean(dogs)
    # The bot does not know the model's threshold, so one photo alone must have reached it.
    sure_of = {dog.breeds[0].id for dog in dogs if dog.sure}
    sure = sure_of == {guesses[0].id} and guesses[0].probability >= SURE_FROM
    cross, photos = Counter(dog.cross for dog in dogs).most_common(1)[0]
    cross = cross if 2 * photos > len(dogs) and not sure else None
    doubt = None if sure else Doubt.MIX if cross else _doubt(dogs, guesses)
    dog = Subject(
        kind=Kind.DOG, box=dogs[0].box, sure=sure, breeds=guesses, doubt=doubt, cross=cross
    )
    return Verdict(model=verdicts[0].model, subjects=(dog,))


def _mean(dogs: Sequence[Subject]) -> tuple[Guess, ...]:
    totals: defaultdict[tuple[str, str], float] = defaultdict(float)
    for guess in (guess for dog in dogs for guess in dog.breeds):
        totals[guess.id, guess.name] += guess.probability
    best = sorted(totals.items(), key=lambda item: -item[1])[: len(dogs[0].breeds)]
    return tuple(
        Guess(id=key, name=name, probability=round(total / len(dogs), 4))
        for (key, name), total in best
    )


def _supports(verdict: Verdict, breed: str) -> bool:
    if verdict.sure:
        return verdict.breeds[0].id == breed
    return _are_kin(verdict.breeds[0].id, breed) or any(
        guess.id == breed and guess.probability >= _LEAST_SUPPORT for guess in verdict.breeds
    )


def _are_kin(first: str, second: str) -> bool:
    one, other = breeds().get(first), breeds().get(second)
    return bool(one and other and one.family and one.family == other.family)


def _doubt(dogs: Sequence[Subject], guesses: Sequence[Guess]) -> Doubt | None:
    doubts = {dog.doubt for dog in dogs}
    if Doubt.RELATIVES in doubts and len(guesses) > 1 and _are_kin(guesses[0].id, guesses[1].id):
        return Doubt.RELATIVES
    if Doubt.UNFAMILIAR in doubts and doubts <= {Doubt.UNFAMILIAR, Doubt.POOR_PHOTO}:
        return Doubt.UNFAMILIAR
    if doubts == {Doubt.POOR_PHOTO}:
        return Doubt.POOR_PHOTO
    return Doubt.MIX if doubts <= {Doubt.MIX, Doubt.POOR_PHOTO} else None
