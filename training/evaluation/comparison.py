"""Other models' answers for the photos that one model was measured on."""

from dataclasses import replace

from core.model_labels import SHIPPED_NAMES
from core.settings import Settings
from inference.assembly import model_path
from inference.loading import load_recognizer
from inference.model_files.folder import read_model
from training.evaluation.findings import Measured
from training.evaluation.predictions import predict
from training.record import mark, read_record


def measure(name: str, beside: Measured, degradation: str | None, settings: Settings) -> Measured:
    settings = settings.model_copy(update={"model": name})
    photos = [answer.photo for answer in beside.answers]
    answers, _ = predict(load_recognizer(settings, warm=False), photos, degradation)
    folder = model_path(settings)
    return Measured(name, answers, read_record(folder), len(read_model(folder).manifest.breeds))


def baseline(
    recipe: str, beside: Measured, degradation: str | None, settings: Settings
) -> Measured:
    """The shipped model that a user would have without training. It needs no further download."""
    name = recipe if recipe in SHIPPED_NAMES else "densenet"
    return replace(measure(name, beside, degradation, settings), name=f"shipped {name}")


def seen_in_training(model: Measured) -> int:
    seen = set(model.record.seen.split() if model.record else ())
    return sum(mark(answer.photo) in seen for answer in model.answers)
