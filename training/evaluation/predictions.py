"""Asks a model about labelled photos, along the worker's own path."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from core.errors import ImageFault
from core.verdict import Doubt, Kind, Verdict
from inference.batches import in_batches
from inference.recognizer import Recognizer
from training.data.photo_sets import Photo
from training.evaluation.degradations import file_of
from training.progress import track

ALL_BREEDS = 1_000_000


@dataclass(frozen=True, eq=False)
class Prediction:
    """What figures need of a verdict, in a fiftieth of the memory."""

    photo: Photo
    kind: Kind | None
    """None where the model refused the file."""
    sure: bool
    breeds: tuple[str, ...]
    probabilities: NDArray[np.float64]
    dogs: int = 0
    doubt: Doubt | None = None
    cross: str | None = None
    kept_when_resized: bool | None = None

    @classmethod
    def of(cls, photo: Photo, verdict: Verdict | ImageFault) -> Prediction:
        if isinstance(verdict, ImageFault):
            return cls(photo, None, False, (), np.empty(0))
        ids = tuple(sys.intern(guess.id) for guess in verdict.breeds)
        probabilities = np.array([guess.probability for guess in verdict.breeds])
        dogs = sum(subject.kind is Kind.DOG for subject in verdict.subjects)
        main = verdict.subjects[0] if dogs else None
        doubt, cross = (main.doubt, main.cross) if main else (None, None)
        return cls(photo, verdict.kind, verdict.sure, ids, probabilities, dogs, doubt, cross)

    @property
    def dog_breeds(self) -> tuple[str, ...]:
        """A dog that was taken for a human has look-alikes, which are no answer to its breed."""
        return self.breeds if self.kind is Kind.DOG else ()

    def right_within(self, top: int) -> bool:
        return any(breed in self.photo.breeds for breed in self.dog_breeds[:top])

    def among(self, breeds: Collection[str]) -> Prediction:
        """The answer of a model that knew only these breeds."""
        kept = [index for index, breed in enumerate(self.breeds) if breed in breeds]
        probabilities = self.probabilities[kept]
        return replace(
            self,
            breeds=tuple(self.breeds[index] for index in kept),
            probabilities=probabilities / (probabilities.sum() or 1),
        )


def predict(
    recognizer: Recognizer, photos: Sequence[Photo], degradation: str | None = None
) -> tuple[list[Prediction], dict[str, str]]:
    """Each photo's answer, and the name of each breed that the model knows."""

    def identify(batch: Sequence[Photo]) -> list[Verdict | ImageFault]:
        return recognizer.identify([file_of(photo, degradation) for photo in batch], ALL_BREEDS)

    predictions: list[Prediction] = []
    names: dict[str, str] = {}
    verdicts = track(in_batches(identify, photos, recognizer), "Identifying", len(photos))
    for photo, verdict in zip(photos, verdicts, strict=True):
        predictions.append(Prediction.of(photo, verdict))
        if isinstance(verdict, Verdict):
            names |= {guess.id: guess.name for guess in verdict.breeds}
    return predictions, names


def with_resized(recognizer: Recognizer, predictions: Sequence[Prediction]) -> list[Prediction]:
    """The predictions, with each person's look-alike once their photo is saved at another size."""
    people = [each for each in predictions if each.photo.kind is each.kind is Kind.HUMAN]
    again, _ = predict(recognizer, [each.photo for each in people], "resize")
    kept = {a: a.breeds[:1] == b.breeds[:1] for a, b in zip(people, again, strict=True)}
    return [replace(each, kept_when_resized=kept.get(each)) for each in predictions]
