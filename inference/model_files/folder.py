"""The model folder: a manifest, the trained tensors and its backbones' own files.

docs/model-folders.md has the format.
"""

import hashlib
from dataclasses import dataclass
from operator import not_
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, Field, ValidationError
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from core.errors import SetupError
from core.model_labels import MANIFEST as MANIFEST
from core.model_labels import Label as Label
from core.model_labels import current
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import BY_ID

TENSORS = "weights.safetensors"

Tensors = dict[str, NDArray[np.generic]]
Stage = Literal["first", "second", "third", "face", "detector"]

# Format 1 named no stages: each head implied its own.
FORMAT_1_STAGES: dict[str, tuple[Stage, str]] = {
    "kind": ("first", "densenet-224"),
    "breed": ("first", "densenet-224"),
    "second_kind": ("second", "siglip-224"),
    "lookalike": ("face", "densenet-224"),
    "face_lookalike": ("face", "siglip-128"),
    "scene": ("detector", "detr-512"),
}


class Preprocessing(BaseModel, frozen=True):
    """Resize the short side to `resize`, crop the centre to `crop`, then normalise."""

    resize: int
    crop: int
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class Network(BaseModel, frozen=True):
    """A breed classifier trained by a classic recipe. Its tensors are named `network.*`."""

    architecture: str
    preprocessing: Preprocessing
    backbone: Backbone | None = Field(default=None, exclude_if=not_)
    """What it is built on, where that is pretrained and not DenseNet-121."""


def _known(backbone: str) -> str:
    if backbone not in BY_ID:
        raise ValueError(f"{backbone!r} is not one of {', '.join(BY_ID)}")
    return backbone


class Manifest(BaseModel, frozen=True):
    format: Literal[1, 2, 3] = 3
    recipe: str
    breeds: tuple[Label, ...]
    backbones: dict[str, str] = {}
    """The SHA-256 of each download, by its repository, and of each backbone's file, by its name."""
    stages: dict[Stage, Backbone | Annotated[str, AfterValidator(_known)]] = {}
    """The backbone that each stage runs. Format 2 gives only its id in our catalogue."""
    network: Network | None = None
    weights_sha256: str = ""


@dataclass(frozen=True)
class Threshold:
    """The probability that a breed must reach, on a posed photo and on one taken at home."""

    posed: float
    home: float

    def at(self, home_probability: float) -> float:
        return self.posed + home_probability * (self.home - self.posed)


@dataclass(frozen=True)
class ModelFolder:
    manifest: Manifest
    tensors: Tensors
    stages: dict[Stage, Backbone]

    @property
    def id(self) -> str:
        digest = hashlib.sha256(self.manifest.model_dump_json().encode()).hexdigest()
        return f"{self.manifest.recipe}-{digest[:12]}"

    def part(self, name: str) -> Tensors:
        return part_of(self.tensors, name)

    def threshold(self, name: str, default: float) -> Threshold:
        """One of the breed head's. Without a home head it is the same for all photos."""
        posed = float(self.tensors.get(f"breed.{name}", default))
        return Threshold(posed, float(self.tensors.get(f"breed.home_{name}", posed)))


def part_of(tensors: Tensors, name: str) -> Tensors:
    """The tensors named `name.*`, without that prefix."""
    prefix = f"{name}."
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def read_model(folder: Path) -> ModelFolder:
    folder = current(folder)
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_text("utf-8-sig"))
        weights = (folder / TENSORS).read_bytes()
        tensors = safetensors.load(weights)
    except ValidationError as error:
        first = error.errors()[0]
        raise SetupError(
            f"{folder / MANIFEST} is damaged or from a newer dogbot "
            f"({'.'.join(map(str, first['loc']))}: {first['msg']}). Upgrade, or train it again."
        ) from error
    except (OSError, UnicodeError, SafetensorError) as error:
        raise SetupError(
            f"{folder} is not a model folder ({error}). Set DOGBOT_MODEL to default, large, "
            "densenet, classic or a folder that `dogbot train` wrote."
        ) from error
    if hashlib.sha256(weights).hexdigest() != manifest.weights_sha256:
        raise SetupError(f"{folder / TENSORS} does not match its {MANIFEST}. Copy both again.")
    if "breed.bias" in tensors and len(tensors["breed.bias"]) != len(manifest.breeds):
        raise SetupError(
            f"{folder / MANIFEST} lists {len(manifest.breeds)} breeds, and the model was trained "
            f"on {len(tensors['breed.bias'])}. Undo the edit, or train it again."
        )
    if manifest.format == 1:
        return _from_format_1(manifest, tensors)
    stages = {stage: _located(each, folder, manifest) for stage, each in manifest.stages.items()}
    return ModelFolder(manifest, tensors, stages)


def _located(backbone: Backbone | str, folder: Path, manifest: Manifest) -> Backbone:
    """The backbone with the folder of its files, which must be as they were written."""
    if isinstance(backbone, str):
        return BY_ID[backbone]
    for name in backbone.files:
        if not (folder / name).is_file() or _sha256(folder / name) != manifest.backbones.get(name):
            raise SetupError(f"{folder / name} is missing or changed. Copy the folder again.")
    return backbone.model_copy(update={"folder": folder.absolute()})


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_format_1(manifest: Manifest, tensors: Tensors) -> ModelFolder:
    """Converts format 1, where `lookalike` had another name and scene heads had one row."""
    present = (entry for head, entry in FORMAT_1_STAGES.items() if f"{head}.bias" in tensors)
    stages = {stage: BY_ID[backbone] for stage, backbone in present}
    renamed = {name.removeprefix("face_"): tensor for name, tensor in tensors.items()}
    for name, rows in tensors.items():
        if name.startswith(("scene.", "second_scene.")):
            renamed[name] = np.concatenate([rows, np.zeros_like(rows)])
    return ModelFolder(manifest, renamed, stages)


def write_model(folder: Path, manifest: Manifest, tensors: Tensors) -> None:
    """Writes a folder, with a copy of each file that its backbones name."""
    weights = safetensors.save({k: np.array(v, order="C") for k, v in tensors.items()})
    folder.mkdir(parents=True, exist_ok=True)
    checksums = dict(manifest.backbones)
    for backbone in (each for each in manifest.stages.values() if isinstance(each, Backbone)):
        for name in backbone.files:
            write_whole(folder / name, (backbone.folder / name).read_bytes())
            checksums[name] = _sha256(folder / name)
    manifest = manifest.model_copy(
        update={"backbones": checksums, "weights_sha256": hashlib.sha256(weights).hexdigest()}
    )
    write_whole(folder / TENSORS, weights)
    write_whole(folder / MANIFEST, manifest.model_dump_json(indent=1).encode())


def write_whole(path: Path, content: bytes) -> None:
    """Writes a file so that an interruption leaves the old one or the new one."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
