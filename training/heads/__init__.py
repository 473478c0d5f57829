"""The `default` and `densenet` recipes: small heads on cached features of frozen backbones."""

from pathlib import Path

from core.errors import SetupError
from core.settings import Settings
from inference.backbones import DETECTOR, FACE, FIRST_PASS, SECOND_OPINION
from inference.checkpoints import checksum
from inference.model_folder import SHIPPED, Manifest, Tensors, read_model, write_model
from training.heads.fitting import Fitter
from training.photo_sets import PhotoSet


def kind_tensors(photos: PhotoSet, settings: Settings) -> tuple[Tensors, dict[str, str]]:
    """A dog, human or other head for another recipe's folder, and the checksum that it needs."""
    tensors = Fitter(photos, settings).first_kind()
    return tensors, {FIRST_PASS.name: checksum(FIRST_PASS.name, settings)}


def train(photos: PhotoSet, out: Path, settings: Settings, *, recipe: str, seed: int) -> None:
    if len(photos.labels) < 2:
        raise SetupError("A breed head needs photos of at least two breeds.")
    fitter = Fitter(photos, settings)
    if recipe == "densenet":
        backbones = [FIRST_PASS]
        tensors = fitter.small_breed_head(seed) | fitter.lookalike(FIRST_PASS, "lookalike")
    else:
        backbones = [FIRST_PASS, SECOND_OPINION, DETECTOR]
        tensors = fitter.breed_heads(seed) | fitter.lookalike(FACE, "face_lookalike")
        tensors |= fitter.text_hints.tensors("second_hints")
        tensors |= fitter.second_kind() | fitter.scene_heads()
    tensors |= fitter.first_kind()

    # The shipped heads stand in for those that these photos cannot teach.
    if fitter.untaught:
        shipped = read_model(SHIPPED / recipe).tensors
        tensors |= {k: v for k, v in shipped.items() if k.split(".")[0] in fitter.untaught}
    checksums = {backbone.name: checksum(backbone.name, settings) for backbone in backbones}
    write_model(out, Manifest(recipe=recipe, breeds=photos.labels, backbones=checksums), tensors)
