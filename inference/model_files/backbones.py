"""A pretrained network, as a model folder describes it. docs/model-folders.md has the fields."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, StringConstraints, model_validator

from inference.arrays import Pixels

# A folder may come from a stranger, and these end up in paths.
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]
Repository = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*/\w[\w.-]*$")]
Channels = tuple[float, float, float]


class Part(BaseModel, frozen=True):
    """The tensors of a checkpoint that serving uses, where they are one stretch of its file."""

    prefix: str
    sha256: str
    """Of the file that holds only those."""
    whole_sha256: str


class Download(BaseModel, frozen=True):
    """A checkpoint on Hugging Face, at one commit, so that a new upload changes nothing here."""

    repository: Repository
    revision: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
    part: Part | None = None
    disk_bytes: int = 0
    """What it takes with the graphs that are compiled from it."""
    memory_bytes: int = 0
    """What compiling it needs, if that is more than a small machine has."""


class DetectorClasses(BaseModel, frozen=True):
    """A detector's class numbers."""

    person: int
    dog: int
    dog_like: tuple[int, ...]
    """The dog, and what it often takes an odd dog for."""


class Backbone(BaseModel, frozen=True):
    id: Name
    """Names its caches, so a different network needs a different one."""
    family: Literal["timm", "siglip", "detr"]
    """Which builder of runtimes/modules.py makes it."""
    architecture: Name
    """Its name in timm, or its class in transformers."""
    outputs: Literal["imagenet", "text-scored", "detections"]
    """What its outputs are, which decides how the heads read them."""
    classes: DetectorClasses | None = None

    download: Download | None = None
    weights_file: Name | None = None
    """Tensors in the folder: all of them, or those that replace the download's."""
    config_file: Name | None = None
    """A transformers network's configuration, where there is no download to take it from."""
    int8_ranges_file: Name | None = None
    """Activation ranges in the folder. Without them it runs in floating point."""

    side: int = Field(gt=0)
    cropping: float = Field(ge=0, le=1)
    """How a picture is made square: 0 squeezes it, 1 crops its long side."""
    mean: Channels
    std: Channels
    is_light: bool = False
    """Whether its layers are too small to share out well among cores."""
    terms: str

    folder: Path = Field(default=Path(), exclude=True)
    """Where its files are."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.download or self.weights_file):
            raise ValueError("it needs a download or a weights_file")
        if not (self.family == "timm" or self.download or self.config_file):
            raise ValueError("it needs a download or a config_file")
        if (self.outputs == "detections") != (self.classes is not None):
            raise ValueError("a detector, and only a detector, needs classes")
        return self

    @property
    def files(self) -> list[str]:
        """The names of its files in the folder."""
        return list(filter(None, (self.weights_file, self.config_file, self.int8_ranges_file)))

    def pixels(self, image: Image.Image) -> Pixels:
        """The image, cut and resized to be its input."""
        width, height = image.size
        kept = (min(image.size) / max(image.size)) ** self.cropping
        margin_x = width * (1 - kept) / 2 if width > height else 0
        margin_y = height * (1 - kept) / 2 if height > width else 0
        box = (margin_x, margin_y, width - margin_x, height - margin_y)
        return np.asarray(image.resize((self.side, self.side), Image.Resampling.BICUBIC, box))
