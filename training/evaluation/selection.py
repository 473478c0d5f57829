"""Which photos a model is measured on, and what a reader of the figures must know about them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from core.errors import SetupError
from core.verdict import Kind
from training.data.folder_formats import Split
from training.data.photo_sets import Photo, PhotoSet
from training.record import mark

SPLITS: tuple[Split, ...] = ("test", "valid", "train")


@dataclass
class Selection:
    photos: list[Photo] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, unwanted: Collection[Photo], note: str) -> None:
        kept = [photo for photo in self.photos if photo not in unwanted]
        if count := len(self.photos) - len(kept):
            self.notes.append(f"{note}: {count:,}.")
        self.photos = kept


def select(
    photos: PhotoSet, seen: Collection[str], split: Split | None, sets: Sequence[str] | None
) -> Selection:
    """The latest split of each kind. Unless a `split` is named, without what was `seen` before."""
    chosen = Selection()
    for kind in Kind:
        for each in [split] if split else SPLITS:
            if found := photos.select(each, kind=kind):
                chosen.photos += found
                if each != "test":
                    chosen.notes.append(f"The {kind} photos are those of the {each} split.")
                break
    if sets:
        chosen.photos = _only_sets(chosen.photos, sets)
    if not split:
        used = {photo for photo in photos.photos if mark(photo) in seen}
        chosen.leave_out(used, "Photos left out for having been used in training")
        pictures = {photo.picture for photo in used}
        copies = {photo for photo in chosen.photos if photo.picture in pictures}
        chosen.leave_out(
            copies | _later_copies(photos),
            "Photos left out as copies of a training or validation photo",
        )
    return chosen


def _later_copies(photos: PhotoSet) -> set[Photo]:
    return {
        photo
        for copies in photos.duplicates
        for photo in copies
        if SPLITS.index(photo.split) < max(SPLITS.index(each.split) for each in copies)
    }


def _only_sets(photos: Sequence[Photo], wanted: Sequence[str]) -> list[Photo]:
    present = sorted({photo.set for photo in photos})
    if missing := [name for name in wanted if name not in present]:
        raise SetupError(f"There is no set {missing[0]!r}. Choose from: {', '.join(present)}.")
    return [photo for photo in photos if photo.set in wanted]
