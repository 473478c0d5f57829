"""A model folder's labels, which the bot reads without loading the model."""

from operator import not_
from pathlib import Path

from pydantic import BaseModel, Field

MANIFEST = "model.json"
INCOMING = ".incoming-model"
SHIPPED_NAMES = ("default", "large", "densenet", "classic")
LONGEST_DESCRIPTION = 600  # with the name, it fits a photo's caption


class Label(BaseModel, frozen=True):
    """One of a model's outputs. Only a label outside the catalogue has more than a name."""

    id: str
    name: str
    description: str = Field(default="", exclude_if=not_)
    photo: str = Field(default="", pattern=r"^(\w[\w.-]*)?$", exclude_if=not_)
    """A JPEG in the model's folder."""
    resembles: tuple[str, ...] = Field(default=(), exclude_if=not_)
    """The breeds that a shipped model takes its training photos for."""


class _Labels(BaseModel):
    breeds: tuple[Label, ...]


def current(folder: Path) -> Path:
    """Where the folder's model is: one that replaces another lies apart until it is all copied."""
    return folder / INCOMING if (folder / INCOMING).is_dir() else folder


def read_labels(folder: Path) -> tuple[Label, ...]:
    return _Labels.model_validate_json((current(folder) / MANIFEST).read_text("utf-8-sig")).breeds
