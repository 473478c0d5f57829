"""The `default` and `densenet` recipes: small heads on cached features of frozen backbones."""

from pathlib import Path

from core.errors import SetupError
from core.settings import Settings
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import (
    DENSENET,
    DENSENET_SMALL,
    DETR,
    MOBILENET,
    SHIPPED,
    SIGLIP,
    SIGLIP_SMALL,
)
from inference.model_files.checkpoints import checksums, downloads_of
from inference.model_files.folder import Manifest, Stage, Tensors, read_model, write_model
from training.data.photo_sets import PhotoSet
from training.heads.fitting import Fitter

STAGES: dict[str, dict[Stage, Backbone]] = {
    "default": {"first": MOBILENET, "second": SIGLIP, "face": SIGLIP_SMALL, "detector": DETR},
    "densenet": {"first": DENSENET_SMALL, "second": DENSENET, "face": DENSENET_SMALL},
}


def kind_tensors(photos: PhotoSet, backbone: Backbone, settings: Settings) -> Tensors:
    """A dog, human or other head for another recipe's folder."""
    return Fitter(photos, {"first": backbone}, settings).first_kind()


def train(photos: PhotoSet, out: Path, settings: Settings, *, recipe: str, seed: int) -> None:
    if len(photos.labels) < 2:
        raise SetupError("A breed head needs photos of at least two breeds.")
    stages = STAGES[recipe]
    fitter = Fitter(photos, stages, settings)
    tensors = fitter.breed_heads(seed) | fitter.lookalike()
    tensors |= fitter.first_kind() | fitter.second_kind()
    tensors |= fitter.prompts()
    if "detector" in stages:
        tensors |= fitter.scene_heads()

    # The shipped heads stand in for those that these photos cannot fit.
    if fitter.skipped:
        shipped = read_model(SHIPPED / recipe).tensors
        tensors |= {k: v for k, v in shipped.items() if k.split(".")[0] in fitter.skipped}
    manifest = Manifest(
        recipe=recipe,
        breeds=photos.labels,
        backbones=checksums(downloads_of(stages.values()), settings),
        stages={**stages},
    )
    write_model(out, manifest, tensors)
