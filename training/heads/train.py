"""The `default`, `large` and `densenet` recipes: small heads on frozen backbones' features."""

from collections.abc import Iterable

from core.breeds import breeds
from core.errors import SetupError
from core.settings import Settings
from inference.cascade.familiarity import judge_for
from inference.cascade.heads import Linear
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import (
    DENSENET,
    DENSENET_SMALL,
    DETR,
    MOBILENET,
    SHIPPED,
    SIGLIP,
    SIGLIP_LARGE,
    SIGLIP_SMALL,
)
from inference.model_files.checkpoints import checksums, downloads_of
from inference.model_files.folder import Label, Manifest, Stage, Tensors, part_of, read_model
from training.data.photo_sets import PhotoSet
from training.heads.crosses import cross_head
from training.heads.fitting import Fitter
from training.heads.home import HomeFitter, third_pass
from training.heads.inputs import StageInputs
from training.heads.prompted import prompted_heads
from training.heads.shipped import ShippedModel
from training.heads.views import plain
from training.new_labels import described
from training.record import record_of
from training.saving import TrainedModel

_DEFAULT: dict[Stage, Backbone] = {
    "first": MOBILENET,
    "second": SIGLIP,
    "face": SIGLIP_SMALL,
    "detector": DETR,
}
STAGES: dict[str, dict[Stage, Backbone]] = {
    "default": _DEFAULT,
    "large": _DEFAULT | {"third": SIGLIP_LARGE},
    "densenet": {"first": DENSENET_SMALL, "second": DENSENET, "face": DENSENET_SMALL},
}


def kind_tensors(photos: PhotoSet, backbone: Backbone, settings: Settings) -> Tensors:
    """A dog, human or other head for another recipe's folder."""
    return Fitter(photos, StageInputs({"first": backbone}, settings)).first_kind()


def labels_of(
    photos: PhotoSet, backbones: Iterable[Backbone], settings: Settings
) -> tuple[tuple[Label, ...], dict[str, bytes]]:
    """The labels and their files, for a model of these photos alone that runs `backbones`."""
    if all(label.id in breeds() for label in photos.labels):
        return photos.labels, {}
    return described(photos, ShippedModel(judge_for(each.id for each in backbones), settings))


def fit(photos: PhotoSet, settings: Settings, *, recipe: str, seed: int) -> TrainedModel:
    """A model of these photos' labels alone."""
    if len(photos.labels) < 2:
        raise SetupError("A breed head needs photos of at least two breeds.")
    stages = STAGES[recipe]
    inputs = StageInputs(stages, settings)
    fitter = Fitter(photos, inputs)
    tensors = fitter.breed_heads(seed) | fitter.lookalike()
    tensors |= fitter.first_kind() | fitter.second_kind()
    tensors |= fitter.prompts() | fitter.orientation()
    tensors |= prompted_heads(inputs, plain(photos.labelled("train")[0]))
    if "detector" in stages:
        tensors |= fitter.scene_heads()
    if "third" in stages:
        tensors |= third_pass(photos.labels, inputs)
    if (home := HomeFitter(photos, inputs, teacher=SIGLIP_LARGE)).has_photos:
        tensors |= home.heads(
            *(Linear.read(part_of(tensors, n)) for n in ("breed", "second_breed"))
        )
        if inputs.has_texts("second"):
            tensors |= cross_head(inputs)

    # The shipped heads stand in for those that these photos cannot fit.
    if fitter.skipped:
        shipped = read_model(SHIPPED / recipe).tensors
        tensors |= {k: v for k, v in shipped.items() if k.split(".")[0] in fitter.skipped}
    labels, files = labels_of(photos, stages.values(), settings)
    manifest = Manifest(
        recipe=recipe,
        breeds=labels,
        backbones=checksums(downloads_of(stages.values()), settings),
        stages={**stages},
    )
    return TrainedModel(manifest, tensors, record_of(photos, recipe, seed), files)
