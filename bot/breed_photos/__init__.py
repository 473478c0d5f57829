"""Photos of the breeds, in a folder: the operator's own, or the cache that commons.py fills."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from PIL import Image

from core.breeds import breeds
from core.crosses import crosses
from core.errors import BadImageError, SetupError
from core.images import decode
from core.new_labels import new_label
from core.settings import Settings

log = logging.getLogger(__name__)

WIDTH = 500  # one of Wikimedia's standard thumbnail widths; it refuses others


class BreedPhoto(NamedTuple):
    image: Image.Image
    credit: list[str]
    """The lines to print on it: its author, and its licence."""


@dataclass(frozen=True)
class BreedPhotos:
    """A breed's photo is `ID.jpg`, and its credit is `ID.txt`."""

    folder: Path | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if settings.breed_photos == "off":
            return cls(None)
        if settings.breed_photos_api:
            return cls(settings.cache_dir / "breed-photos")
        folder = Path(settings.breed_photos).expanduser()
        if not folder.is_dir():
            raise SetupError(
                "DOGBOT_BREED_PHOTOS should be an API's https:// address, a folder that exists, "
                "or off."
            )
        return cls(folder)

    def has(self, breed_id: str) -> bool:
        path = self._path(breed_id)
        return bool(self._own(breed_id)) or (path is not None and path.is_file())

    def read(self, breed_id: str) -> BreedPhoto | None:
        path = self._path(breed_id)
        try:
            if own := self._own(breed_id):
                return BreedPhoto(decode(own, WIDTH), [])
            if path is None or not path.is_file():
                return None
            credit = path.with_suffix(".txt")
            lines = credit.read_text("utf-8-sig", "replace").splitlines() if credit.exists() else []
            return BreedPhoto(decode(path.read_bytes(), WIDTH), lines[:2])
        except (OSError, BadImageError) as error:
            log.warning("Cannot read a breed's photo", extra={"breed": breed_id, "reason": error})
            return None

    def _own(self, breed_id: str) -> bytes | None:
        """A new label's photo, from the model's folder."""
        label = new_label(breed_id)
        return label.photo if label and self.folder else None

    def _path(self, breed_id: str) -> Path | None:
        # A model folder's own ids may be any text, so only the catalogue's become file names.
        known = breed_id in breeds() or breed_id in crosses()
        return self.folder / f"{breed_id}.jpg" if self.folder and known else None
