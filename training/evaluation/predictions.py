"""Asks a model about labelled photos, along the worker's own path."""

import io
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance, ImageFilter

from core.errors import ImageFault
from core.verdict import Kind, Verdict
from inference.batches import in_batches
from inference.recognizer import Recognizer
from training.data.photo_sets import Photo
from training.progress import track

ALL_BREEDS = 1_000_000
DEGRADED_SIDE = 600

DEGRADATIONS: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {
    "dim": (lambda image: ImageEnhance.Brightness(image).enhance(0.3), 87),
    "blur": (lambda image: image.filter(ImageFilter.GaussianBlur(min(image.size) / 100)), 87),
    "tilt": (lambda image: image.rotate(20, Image.Resampling.BICUBIC), 87),
    "recompress": (lambda image: image, 15),
}
"""Each change, and the JPEG quality at which its result is saved."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """What figures need of a verdict, in a fiftieth of the memory."""

    photo: Photo
    kind: Kind | None
    """None where the model refused the file."""
    sure: bool
    breeds: tuple[str, ...]
    probabilities: NDArray[np.float64]

    @classmethod
    def of(cls, photo: Photo, verdict: Verdict | ImageFault) -> Prediction:
        if isinstance(verdict, ImageFault):
            return cls(photo, None, False, (), np.empty(0))
        ids = tuple(sys.intern(guess.id) for guess in verdict.breeds)
        probabilities = np.array([guess.probability for guess in verdict.breeds])
        return cls(photo, verdict.kind, verdict.sure, ids, probabilities)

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
    verdicts = track(
        in_batches(identify, photos, recognizer.batch_size), "Identifying", len(photos)
    )
    for photo, verdict in zip(photos, verdicts, strict=True):
        predictions.append(Prediction.of(photo, verdict))
        if isinstance(verdict, Verdict):
            names |= {guess.id: guess.name for guess in verdict.breeds}
    return predictions, names


def file_of(photo: Photo, degradation: str | None) -> bytes:
    if degradation is None:
        return photo.path.read_bytes()
    change, quality = DEGRADATIONS[degradation]
    file = io.BytesIO()
    change(photo.open(DEGRADED_SIDE)).save(file, "JPEG", quality=quality)
    return file.getvalue()
