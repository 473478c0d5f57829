"""The ways that people arrange photos on disk, each read into the same rows."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

lazy from scipy.io import loadmat, matlab

from core.breeds import match_breed
from core.errors import SetupError
from core.verdict import Box, Kind

Split = Literal["train", "valid", "test"]

INDEX = "index.csv"
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "valid",
    "valid": "valid",
    "validation": "valid",
    "test": "test",
    "testing": "test",
}
SET_NAMES = {Kind.DOG: "breeds", Kind.HUMAN: "people", Kind.OTHER: "others"}
# The folders that the Udacity and Stanford archives unpack to, beside others that we do not read.
ARCHIVE_FOLDERS = ("dogimages", "images")


@dataclass(frozen=True)
class Row:
    """A file that should be a photo. `split` is None where the layout does not give one."""

    path: Path
    split: Split | None
    set: str
    kind: Kind
    names: tuple[str, ...] = ()
    group: str = ""
    source: str = ""
    dog_boxes: tuple[Box, ...] = ()
    person: str = ""
    """Whose photo it is, where the file's name says so."""


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


def list_dogs(data: Path) -> Iterator[Row | Skipped]:
    """Reads an index.csv, or a folder for each breed, with or without splits."""
    if data.is_file() and data.suffix.lower() == ".csv":
        yield from _list_index(data)
        return
    root = _unwrap(data)
    if (root / INDEX).is_file():
        yield from _list_index(root / INDEX)
        return
    listed = _stanford_splits(data, root)
    for path, split, folders in _walk(root):
        if _hidden(path.relative_to(root)):
            yield Skipped(path, "a hidden or system file")
        elif not folders:
            yield Skipped(path, "not in a breed's folder")
        else:
            split = split or listed.get(path.relative_to(root).as_posix())
            yield Row(path, split, SET_NAMES[Kind.DOG], Kind.DOG, names=folders[:1])


def list_kind(folder: Path, kind: Kind) -> Iterator[Row | Skipped]:
    """Reads people or others: every file at any depth, with or without splits."""
    _require_folder(folder)
    for path, split, folders in _walk(folder):
        if _hidden(path.relative_to(folder)):
            yield Skipped(path, "a hidden or system file")
        elif kind is Kind.HUMAN:
            # LFW names a photo after its person's folder: Ada_Lovelace/Ada_Lovelace_0001.jpg.
            person = path.parent.name if path.stem.startswith(f"{path.parent.name}_") else ""
            yield Row(path, split, SET_NAMES[kind], kind, person=person)
        else:
            yield Row(path, split, SET_NAMES[kind], kind, group=folders[0] if folders else "")


def _require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Name one that holds photos, unpacked.")


def _hidden(relative: Path) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in relative.parts)


def _subfolders(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_dir() and not _hidden(Path(p.name)))


def _unwrap(folder: Path) -> Path:
    """Steps into the folders that an archive puts around a photo set."""
    _require_folder(folder)
    if (folder / INDEX).is_file():
        return folder
    children = _subfolders(folder)
    for child in children:
        only_a_wrapper = (
            len(children) == 1
            and child.name.lower() not in SPLIT_NAMES
            and match_breed(child.name) is None
        )
        if (only_a_wrapper or child.name.lower() in ARCHIVE_FOLDERS) and _subfolders(child):
            return _unwrap(child)
    return folder


def _walk(root: Path) -> Iterator[tuple[Path, Split | None, tuple[str, ...]]]:
    """Each file, with the split that its top folder names and the folders below that."""
    # Two levels are listed by name so that a split's or a breed's folder may be a link.
    found = {*root.glob("*"), *root.glob("*/*"), *root.glob("*/*/**/*")}
    for path in sorted(p for p in found if not p.is_dir()):
        folders = path.relative_to(root).parts[:-1]
        split = SPLIT_NAMES.get(folders[0].lower()) if folders else None
        yield path, split, folders[1:] if split else folders


def _stanford_splits(data: Path, root: Path) -> dict[str, Split]:
    """Each file's split, from the two MATLAB files of Stanford Dogs, if they are there."""
    splits: dict[str, Split] = {}
    for folder in data, data / "lists", root.parent, root.parent / "lists":
        for name in "train", "test":
            if (path := folder / f"{name}_list.mat").is_file():
                splits |= dict.fromkeys(_read_matlab_list(path), SPLIT_NAMES[name])
    return splits


def _read_matlab_list(path: Path) -> list[str]:
    try:
        return [str(cell[0]) for cell in loadmat(path)["file_list"].ravel()]
    except (matlab.MatReadError, OSError, ValueError, KeyError, IndexError) as error:
        raise SetupError(f"{path} is damaged. Unpack Stanford's lists.tar again.") from error


def _list_index(index: Path) -> Iterator[Row | Skipped]:
    try:
        text = index.read_text("utf-8-sig")
    except UnicodeError as error:
        raise SetupError(f'{index} is not UTF-8. Save it as "CSV UTF-8".') from error
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        lines = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise SetupError(f"{index}, line {reader.line_num}: {error}. Mend its quotes.") from error
    columns = [cell.strip().lower() for cell in lines[0][1]] if lines else []
    if "path" not in columns or "breeds" not in columns:
        raise SetupError(
            f"{index} must start with a header that has the columns path and breeds. "
            f"It starts with {','.join(columns)[:80]!r}."
        )
    for number, cells in lines[1:]:
        try:
            if "".join(cells[len(columns) :]).strip():
                raise ValueError("more cells than the header has; quote any that holds a comma")
            yield _parse_row(index.parent, dict(zip(columns, map(str.strip, cells), strict=False)))
        except ValueError as error:
            yield Skipped(index, f"line {number}: {error}")


def _parse_row(root: Path, cells: dict[str, str]) -> Row:
    path, split = cells.get("path", ""), cells.get("split", "").lower()
    if not path:
        raise ValueError("no path")
    if split and split not in SPLIT_NAMES:
        raise ValueError(f"the split {split!r} is not train, valid or test")
    kind = _parse_kind(cells.get("kind") or Kind.DOG)
    set_name, group = cells.get("set") or SET_NAMES[kind], cells.get("group", "")
    return Row(
        path=root / path.replace("\\", "/"),
        split=SPLIT_NAMES.get(split),
        set=set_name,
        kind=kind,
        names=_pieces(cells.get("breeds", "")) if kind is Kind.DOG else (),
        group=group,
        source=cells.get("source", ""),
        dog_boxes=_dog_boxes(cells.get("boxes", "")),
    )


def _dog_boxes(cell: str) -> tuple[Box, ...]:
    boxes = []
    for kind, *edges in map(str.split, _pieces(cell)):
        try:
            left, top, right, bottom = map(float, edges)
        except ValueError:
            raise ValueError("a box is not a kind and then four fractions") from None
        if kind.lower() == Kind.DOG:
            boxes.append((left, top, right, bottom))
    return tuple(boxes)


def _pieces(cell: str) -> tuple[str, ...]:
    return tuple(piece.strip() for piece in cell.split("|") if piece.strip())


def _parse_kind(text: str) -> Kind:
    try:
        return Kind(text.lower())
    except ValueError:
        raise ValueError(f"the kind {text!r} is not dog, human or other") from None
