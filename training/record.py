"""How a model was trained. It lies beside the model for reports; serving never reads it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from core.errors import SetupError
from core.model_labels import current
from inference.model_files.folder import write_whole
from training.data.photo_sets import Photo, PhotoSet

RECORD = "training.json"


class Epoch(BaseModel, frozen=True):
    recipe: str
    train_loss: float
    train_accuracy: float
    valid_loss: float
    valid_accuracy: float


class Layer(BaseModel, frozen=True):
    name: str
    output: tuple[int, ...]
    parameters: int
    is_trained: bool

    @property
    def shape(self) -> str:
        return " x ".join(map(str, self.output))


class Run(BaseModel, frozen=True):
    """What a classic recipe was run with."""

    learning_rate: float
    batch_size: int
    backbone: str | None
    layers: tuple[Layer, ...]

    @property
    def parameters(self) -> int:
        return sum(layer.parameters for layer in self.layers)

    @property
    def trained_parameters(self) -> int:
        return sum(layer.parameters for layer in self.layers if layer.is_trained)


class Record(BaseModel, frozen=True):
    format: Literal[1] = 1
    recipe: str
    seed: int
    adds: bool = False
    """Whether the photos were added to a shipped model."""
    augmented: bool = False
    epochs: tuple[Epoch, ...] = ()
    run: Run | None = None
    photos_per_breed: dict[str, int]
    seen: str
    """The marks of the photos that were trained or validated on, separated by spaces."""


def mark(photo: Photo) -> str:
    return photo.digest[:12]


def record_of(
    photos: PhotoSet,
    recipe: str,
    seed: int,
    *,
    augmented: bool = False,
    epochs: Sequence[Epoch] = (),
    run: Run | None = None,
    earlier: Record | None = None,
) -> Record:
    seen = {mark(photo) for photo in photos.select("train", "valid")}
    return Record(
        recipe=recipe,
        seed=seed,
        augmented=augmented,
        epochs=(*(earlier.epochs if earlier else ()), *epochs),
        run=run,
        photos_per_breed=Counter(b for photo in photos.select("train") for b in photo.breeds[:1]),
        seen=" ".join(sorted(seen.union(earlier.seen.split() if earlier else ()))),
    )


def write_record(folder: Path, record: Record) -> None:
    write_whole(folder / RECORD, record.model_dump_json(indent=1).encode() + b"\n")


def read_record(folder: Path) -> Record | None:
    try:
        return Record.model_validate_json((current(folder) / RECORD).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise SetupError(
            f"{folder / RECORD} is damaged or from a newer dogbot. Upgrade, or delete it."
        ) from error
