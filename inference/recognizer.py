"""What the worker, `identify` and the benchmarks ask of a model."""

from collections.abc import Sequence
from typing import Protocol

from core.errors import ImageFault
from core.verdict import Verdict


class Recognizer(Protocol):
    @property
    def model_id(self) -> str:
        """Changes whenever the answers may, so that cached verdicts can be keyed on it."""

    @property
    def batch_size(self) -> int:
        """The most photos that a call of `identify` should be given."""

    @property
    def batches_at_once(self) -> int:
        """How many calls of `identify`, each in a thread of its own, keep the machine busy."""

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        """Answers each photo in order, with `top` breeds for each subject."""
