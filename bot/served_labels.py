"""Reads the new labels of the model folder that DOGBOT_MODEL names."""

import logging
from pathlib import Path

from pydantic import ValidationError

from bot.wording.breeds import LONGEST_NAME, shortened
from core.breeds import breeds
from core.crosses import crosses
from core.model_labels import LONGEST_DESCRIPTION, SHIPPED_NAMES, Label, current, read_labels
from core.new_labels import NewLabel
from core.settings import Settings

log = logging.getLogger(__name__)


def served_labels(settings: Settings) -> list[NewLabel]:
    if settings.model in SHIPPED_NAMES:
        return []
    folder = Path(settings.model).expanduser()
    try:
        labels = read_labels(folder)
    except (OSError, UnicodeError, ValidationError) as error:
        # Where workers run on other machines, only they need the folder.
        log.warning(
            "Cannot read DOGBOT_MODEL's labels, so /breed will not know the new ones",
            extra={"reason": type(error).__name__},
        )
        return []
    return [
        NewLabel(
            label.id,
            shortened(label.name, LONGEST_NAME),
            shortened(label.description, LONGEST_DESCRIPTION),
            _photo(current(folder), label),
        )
        for label in labels
        if label.id not in breeds()
        and (label.id not in crosses() or label.description or label.photo)
    ]


def _photo(folder: Path, label: Label) -> bytes | None:
    try:
        return (folder / label.photo).read_bytes() if label.photo else None
    except OSError as error:
        log.warning("Cannot read a label's photo", extra={"file": label.photo, "reason": error})
        return None
