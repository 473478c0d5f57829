"""What a user says that a subject is, laid over the model's verdict."""

from collections.abc import Mapping

from core.verdict import WHOLE_PHOTO, Guess, Kind, Subject, Verdict

# In brackets, which no breed's id has.
NOT_A_DOG, MISSED = "(not a dog)", "(missed dog)"


class Label(Guess, frozen=True):
    """A user's confirmation or correction, in the place of a subject's first guess."""


def with_labels(verdict: Verdict, labels: Mapping[int, str]) -> Verdict:
    if not labels:
        return verdict
    unseen = Subject(kind=Kind.DOG, box=WHOLE_PHOTO, sure=False, breeds=())
    subjects = tuple(
        _labelled(subject, labels[number]) if number in labels else subject
        for number, subject in enumerate(verdict.subjects or (unseen,))
    )
    return Verdict(model=verdict.model, subjects=subjects)


def _labelled(subject: Subject, label: str) -> Subject:
    guesses = subject.breeds if subject.kind is Kind.DOG else ()
    name = next((guess.name for guess in guesses if guess.id == label), label)
    rest = (guess for guess in guesses if guess.id != label)
    first = Label(id=label, name=name, probability=1)
    return Subject(kind=Kind.DOG, box=subject.box, sure=True, breeds=(first, *rest))
