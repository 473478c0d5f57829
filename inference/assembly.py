"""Puts a cascade together from a model folder, given something to run each backbone."""

from collections.abc import Mapping
from pathlib import Path

from core.model_labels import SHIPPED_NAMES
from core.settings import Settings
from inference.cascade.classifier import BreedScorer, Classifier
from inference.cascade.familiarity import SecondOpinion, judge_of
from inference.cascade.pipeline import Cascade
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import SHIPPED
from inference.model_files.folder import ModelFolder, Stage, read_model
from inference.runtimes import LoadedBackbone, Runtime

SPARE_HEADS: dict[str, Stage] = {"kind": "first", "second_kind": "second", "lookalike": "face"}


def model_path(settings: Settings) -> Path:
    name = settings.model
    return SHIPPED / name if name in SHIPPED_NAMES else Path(name).expanduser()


def _with_spare_heads(model: ModelFolder) -> ModelFolder:
    """The model, with the heads that it lacks taken from the shipped `densenet` model."""
    lacking = {part: stage for part, stage in SPARE_HEADS.items() if not model.part(part)}
    if "first" in model.stages:  # the spare second pass reads the spare first pass
        lacking.pop("second_kind", None)
    if not lacking:
        return model
    shipped = read_model(SHIPPED / "densenet")
    spares = {name: t for name, t in shipped.tensors.items() if name.split(".")[0] in lacking}
    manifest = model.manifest.model_copy(
        update={
            "backbones": shipped.manifest.backbones | model.manifest.backbones,
            "weights_sha256": model.manifest.weights_sha256 + shipped.manifest.weights_sha256,
        }
    )
    stages = {stage: shipped.stages[stage] for stage in lacking.values()} | model.stages
    return ModelFolder(manifest, model.tensors | spares, stages)


def read_chosen_model(settings: Settings) -> ModelFolder:
    return _with_spare_heads(read_model(model_path(settings)))


def with_judge(model: ModelFolder) -> list[ModelFolder]:
    """The model and, if it needs a second opinion, the shipped one that gives it."""
    return [model, *filter(None, [judge_of(model)])]


def backbones_of(model: ModelFolder) -> list[Backbone]:
    """Each one that its cascade runs. Stages that name the same one share it."""
    by_id = {b.id: b for each in reversed(with_judge(model)) for b in each.stages.values()}
    return list(by_id.values())


def assemble(
    model: ModelFolder,
    runtimes: Mapping[str, Runtime],
    settings: Settings,
    scorer: BreedScorer | None = None,
) -> Cascade:
    """`runtimes` are by the backbones' ids."""

    def loaded(folder: ModelFolder) -> dict[Stage, LoadedBackbone]:
        return {stage: LoadedBackbone(b, runtimes[b.id]) for stage, b in folder.stages.items()}

    opinion = None
    if judge := judge_of(model):
        opinion = SecondOpinion(model, judge, Classifier(judge, loaded(judge), settings))
    return Cascade(model, loaded(model), settings, scorer, opinion)
