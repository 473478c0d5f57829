"""A labelled photo set: checked, mapped to our breeds, and split for training."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from PIL import Image

from core.breeds import breeds, match_breed, plain_words
from core.errors import BadImageError, SetupError
from core.images import decode
from core.settings import Settings
from core.verdict import Box, Kind
from inference.cascade.boxes import area
from inference.model_files.folder import Label
from training.data.conventions import FAMILIAR_BREEDS, Traits, traits_of
from training.data.folder_formats import Row, Skipped, Split, list_dogs, list_kind
from training.data.inspection import Fingerprint, find_copies, inspect
from training.data.labels import labels_for

COVER = "cover"
HELD_OUT_SHARE = 0.1
SIZEABLE_DOG_SHARE = 0.25


@dataclass(frozen=True)
class Photo:
    path: Path
    split: Split
    set: str
    kind: Kind
    breeds: tuple[str, ...] = ()
    """The right answers: several where the label is coarse, none where there is no label."""
    group: str = ""
    source: str = ""
    dog_boxes: tuple[Box, ...] = ()
    traits: Traits = field(default_factory=Traits)
    digest: str = ""
    """The SHA-256 of the file."""
    picture: int = field(default=-1, compare=False)
    """Within a photo set, copies of one picture share this number."""

    @property
    def has_several_dogs(self) -> bool:
        """By its boxes, leaving out dogs in the background."""
        areas = sorted(map(area, self.dog_boxes), reverse=True)
        return len(areas) > 1 and areas[1] >= SIZEABLE_DOG_SHARE * areas[0]

    def open(self, min_side: int) -> Image.Image:
        try:
            return decode(self.path.read_bytes(), min_side)
        except (OSError, BadImageError) as error:
            raise SetupError(f"Could not read {self.path} again ({error}). Run again.") from error


@dataclass(frozen=True)
class PhotoSet:
    photos: tuple[Photo, ...]
    labels: tuple[Label, ...]
    """Every breed that a photo names, by id."""
    skipped: tuple[Skipped, ...] = ()
    duplicates: tuple[tuple[Photo, ...], ...] = ()
    """Copies of one picture that lie in more than one split."""
    merged: tuple[tuple[Label, tuple[str, ...]], ...] = ()
    """Breeds that several different names were taken to mean, with those names."""
    coarse: tuple[tuple[str, tuple[Label, ...]], ...] = ()
    """Names that were taken to mean any of several breeds, with those breeds."""
    covers: Mapping[str, Photo] = field(default_factory=dict)
    """The photo that its owner chose to show a label, by the label's id."""

    def select(self, *splits: Split, kind: Kind | None = None) -> list[Photo]:
        return [p for p in self.photos if p.split in splits and kind in (None, p.kind)]

    def labelled(self, *splits: Split) -> list[Photo]:
        """The dogs whose breed is known."""
        return [photo for photo in self.select(*splits) if photo.breeds]

    def keeping(self, photos: Iterable[Photo]) -> PhotoSet:
        kept = tuple(photos)
        named = {breed for photo in kept for breed in photo.breeds}
        return replace(self, photos=kept, labels=tuple(x for x in self.labels if x.id in named))


def read_photo_set(
    data: Path | Sequence[Path],
    settings: Settings,
    *,
    people: Path | None = None,
    others: Path | None = None,
    seed: int = 0,
    for_training: bool = True,
    new_ids: Collection[str] = (),
) -> PhotoSet:
    """Reads any layout of docs/training.md.

    For training, validation photos are carved from `train` where there are none, and test photos
    too where the layout has no splits. For evaluation, photos with no split are all `test`.
    `new_ids` are labels of their own, though their names could mean breeds of ours.
    """
    sources = [(path, list_dogs(path)) for path in ([data] if isinstance(data, Path) else data)]
    for folder, kind in (people, Kind.HUMAN), (others, Kind.OTHER):
        if folder is not None:
            sources.append((folder, list_kind(folder, kind)))
    rows: list[Row] = []
    fingerprints: list[Fingerprint] = []
    skipped: list[Skipped] = []
    for folder, listing in sources:
        readable, unreadable = _check(folder, listing, settings)
        rows += [row for row, _ in readable]
        fingerprints += [fingerprint for _, fingerprint in readable]
        skipped += unreadable

    meanings = {name: labels_for(name, new_ids) for row in rows for name in row.names}
    pictures = find_copies(fingerprints)
    labels: dict[str, Label] = {}
    photos = []
    for row, fingerprint, picture in zip(rows, fingerprints, pictures, strict=True):
        ids = [labels.setdefault(x.id, x).id for name in row.names for x in meanings[name]]
        if row.description and len(ids) == 1 and ids[0] not in breeds():
            description = {"description": row.description.strip()}
            labels[ids[0]] = labels[ids[0]].model_copy(update=description)
        photos.append(
            Photo(
                path=row.path,
                split=row.split or ("train" if for_training else "test"),
                set=row.set,
                kind=row.kind,
                breeds=tuple(dict.fromkeys(ids)),
                group=row.group,
                traits=traits_of(row.set, row.group, row.source),
                source=row.source,
                dog_boxes=row.dog_boxes,
                digest=fingerprint.digest,
                picture=picture,
            )
        )
    if for_training:
        photos = _carve(photos, rows, seed)
    return PhotoSet(
        photos=tuple(photos),
        labels=tuple(labels[id_] for id_ in sorted(labels)),
        skipped=tuple(skipped),
        duplicates=_across_splits(photos),
        merged=_merged(meanings),
        covers={p.breeds[0]: p for p in photos if p.breeds and p.path.stem.lower() == COVER},
        coarse=tuple(item for item in meanings.items() if len(item[1]) > 1),
    )


def familiar_breeds(data: Iterable[Path]) -> frozenset[str]:
    """The breeds that people commonly own, by the list that lies beside an index.csv."""
    ids: set[str] = set()
    for path in ((each if each.is_dir() else each.parent) / FAMILIAR_BREEDS for each in data):
        try:
            lines = path.read_text("utf-8-sig").splitlines() if path.is_file() else []
        except UnicodeError as error:
            raise SetupError(f"{path} is not UTF-8. Save it as UTF-8.") from error
        for name in filter(None, map(str.strip, lines)):
            if (breed := match_breed(name)) is None:
                raise SetupError(f"{path} names {name[:80]!r}, which is no breed of ours.")
            ids.add(breed.id)
    return frozenset(ids)


def _shuffle_key(photo: Photo, seed: int) -> bytes:
    """A seeded order that depends on neither the files' names nor where they lie."""
    return hashlib.sha256(f"{seed} {photo.digest}".encode()).digest()


def sample(photos: Sequence[Photo], most: int, key: Callable[[Photo], object]) -> list[Photo]:
    """At most `most` of the photos that share a key: always the same ones, in their old order."""
    taken: Counter[object] = Counter()
    chosen = set()
    for photo in sorted(photos, key=lambda photo: photo.digest):
        taken[key(photo)] += 1
        if taken[key(photo)] <= most:
            chosen.add(photo)
    return [photo for photo in photos if photo in chosen]


@cache
def udacity_breeds() -> frozenset[str]:
    return frozenset(breed.id for breed in breeds().values() if breed.udacity_number)


def _check(
    folder: Path, listing: Iterable[Row | Skipped], settings: Settings
) -> tuple[list[tuple[Row, Fingerprint]], list[Skipped]]:
    entries = list(listing)
    rows = [entry for entry in entries if isinstance(entry, Row)]
    skipped = [entry for entry in entries if isinstance(entry, Skipped)]
    readable = []
    for row, result in zip(rows, inspect([r.path for r in rows], settings.cache_dir), strict=True):
        if isinstance(result, Fingerprint):
            readable.append((row, result))
        else:
            skipped.append(Skipped(row.path, result))
    if not readable:
        example = f" ({skipped[0].path}: {skipped[0].reason})" if skipped else ""
        raise SetupError(
            f"No usable photos in {folder}{example}. docs/training.md shows how to lay them out."
        )
    return readable, skipped


def _carve(photos: Sequence[Photo], rows: Sequence[Row], seed: int) -> list[Photo]:
    """Holds out a share of each breed or set, keeping copies and one person's photos together."""
    validated = {p.kind for p in photos if p.split == "valid" and not p.traits.is_everyday}
    strata: dict[object, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in sorted(range(len(photos)), key=lambda i: _shuffle_key(photos[i], seed)):
        photo, row = photos[index], rows[index]
        if photo.split == "train" and not photo.traits.is_everyday:
            stratum = (photo.kind, photo.set, photo.breeds, row.split)
            strata[stratum][photo.traits.individual or row.person or photo.picture].append(index)

    carved = list(photos)
    for stratum_units in strata.values():
        units = list(stratum_units.values())
        first = rows[units[0][0]]
        wanted: list[Split] = [] if first.kind in validated else ["valid"]
        if first.split is None:
            wanted.append("test")
        count = max(1, round(len(units) * HELD_OUT_SHARE))
        for split in wanted:
            if len(units) - count >= 2:
                for index in (index for unit in units[:count] for index in unit):
                    carved[index] = replace(photos[index], split=split)
                units = units[count:]
    return carved


def _across_splits(photos: Sequence[Photo]) -> tuple[tuple[Photo, ...], ...]:
    copies = defaultdict(list)
    for photo in photos:
        copies[photo.picture].append(photo)
    return tuple(tuple(same) for same in copies.values() if len({p.split for p in same}) > 1)


def _merged(meanings: Mapping[str, Sequence[Label]]) -> tuple[tuple[Label, tuple[str, ...]], ...]:
    names: dict[Label, dict[str, str]] = defaultdict(dict)
    for name, (label, *others) in sorted(meanings.items()):
        if not others:
            names[label].setdefault("".join(plain_words(name)), name)
    return tuple((label, tuple(named.values())) for label, named in names.items() if len(named) > 1)
