"""Puts a trained model in its folder, so that the folder never holds half of each of two."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from core.model_labels import INCOMING
from inference.model_files.folder import Manifest, Tensors, write_model, write_whole
from training.record import Record, write_record


@dataclass(frozen=True)
class TrainedModel:
    manifest: Manifest
    tensors: Tensors
    record: Record
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The photos of its new labels, by the names that the manifest gives them."""


def save_model(folder: Path, model: TrainedModel) -> None:
    """One rename makes it the folder's model. Files that are no part of a model stay."""
    draft = folder / f"{INCOMING}.partial"
    _settle(folder, draft)
    write_model(draft, model.manifest, model.tensors)
    write_record(draft, model.record)
    for name, content in model.files.items():
        (draft / name).write_bytes(content)
    draft.rename(folder / INCOMING)
    _settle(folder, draft)


def _settle(folder: Path, draft: Path) -> None:
    """Copies an incoming model to its place. Until that is done, it is read where it lies."""
    if draft.exists():
        shutil.rmtree(draft)
    if (incoming := folder / INCOMING).is_dir():
        for path in incoming.iterdir():
            write_whole(folder / path.name, path.read_bytes())
        shutil.rmtree(incoming.rename(draft))
