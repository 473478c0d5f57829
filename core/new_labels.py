"""The labels that the served model adds to the catalogue, such as a shelter's own."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from core.breeds import plain_words


@dataclass(frozen=True, slots=True)
class NewLabel:
    id: str
    name: str
    description: str = ""
    photo: bytes | None = None

    @property
    def key(self) -> str:
        """Stands for its id, which may be any text, in the 64 bytes of a button."""
        return "~" + hashlib.sha256(self.id.encode()).hexdigest()[:12]

    def name_in(self, language: str) -> str:
        return self.name

    def aliases_in(self, language: str) -> tuple[str, ...]:
        return ()


_served: list[NewLabel] = []


def set_new_labels(labels: Iterable[NewLabel]) -> None:
    """Adds them to the catalogue, for this process."""
    _served[:] = labels


def new_labels() -> tuple[NewLabel, ...]:
    return tuple(_served)


def new_label(id_or_key: str) -> NewLabel | None:
    return next((label for label in _served if id_or_key in (label.id, label.key)), None)


def search_new_labels(query: str) -> list[NewLabel]:
    """Those in whose name each typed word starts a word."""
    typed = plain_words(query)
    return [
        label
        for label in _served
        if typed and all(any(w.startswith(t) for w in plain_words(label.name)) for t in typed)
    ]
