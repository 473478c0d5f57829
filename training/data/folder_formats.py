"""The ways that people arrange photos on disk, each read into the same rows."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

lazy from scipy.io import loadmat, matlab

from core.breeds import match_breed, plain_words
from core.errors import SetupError
from core.system_files import is_system_name
from core.verdict import Box, Kind

Split = Literal["train", "valid", "test"]

INDEX = "index.csv"
SPLIT_WORDS: dict[Split, tuple[str, ...]] = {
    "train": ("train", "training"),
    "valid": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
DESCRIPTION = "description.txt"
SPLIT_NAMES: dict[str, Split] = {
    word + ending: split
    for split, words in SPLIT_WORDS.items()
    for word in words
    for ending in ("", "set", "data", "dataset", "images", "photos")
}
SET_NAMES = {Kind.DOG: "breeds", Kind.HUMAN: "people", Kind.OTHER: "others"}
# The folders that the Udacity and Stanford archives unpack to, beside others that we do not read.
ARCHIVE_FOLDERS = ("dogimages", "images")
MOST_TITLE_LINES = 20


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
    description: str = ""
    """Of its label."""


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


def split_named(name: str) -> Split | None:
    """The split that a name such as `training_set` or `Test` means."""
    return SPLIT_NAMES.get("".join(plain_words(name)))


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
    files, hidden = _walk(root)
    yield from hidden
    descriptions = {
        folders[0]: _read_text(path, "Save it as UTF-8.")
        for path, _, folders in files
        if folders and path.name.lower() == DESCRIPTION
    }
    for path, split, folders in files:
        if not folders:
            yield Skipped(path, "not in a breed's folder")
        elif path.name.lower() != DESCRIPTION:
            yield Row(
                path,
                split or listed.get(path.relative_to(root).as_posix()),
                SET_NAMES[Kind.DOG],
                Kind.DOG,
                names=folders[:1],
                description=descriptions.get(folders[0], ""),
            )


def list_kind(folder: Path, kind: Kind) -> Iterator[Row | Skipped]:
    """Reads people or others: every file at any depth, with or without splits."""
    _require_folder(folder)
    files, hidden = _walk(folder)
    yield from hidden
    for path, split, folders in files:
        if kind is Kind.HUMAN:
            # LFW names a photo after its person's folder: Ada_Lovelace/Ada_Lovelace_0001.jpg.
            person = path.parent.name if path.stem.startswith(f"{path.parent.name}_") else ""
            yield Row(path, split, SET_NAMES[kind], kind, person=person)
        else:
            yield Row(path, split, SET_NAMES[kind], kind, group=folders[0] if folders else "")


def _require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Name one that holds photos, unpacked.")


def _read_text(path: Path, remedy: str) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError as error:
        raise SetupError(f"{path} is not UTF-8. {remedy}") from error


def _subfolders(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_dir() and not is_system_name(p.name))


def _unwrap(folder: Path) -> Path:
    """Steps into the folders that an archive puts around a photo set."""
    _require_folder(folder)
    if (folder / INDEX).is_file():
        return folder
    children = _subfolders(folder)
    for child in children:
        only_a_wrapper = (
            len(children) == 1
            and split_named(child.name) is None
            and match_breed(child.name) is None
        )
        if (only_a_wrapper or child.name.lower() in ARCHIVE_FOLDERS) and _subfolders(child):
            return _unwrap(child)
    return folder


def _walk(root: Path) -> tuple[list[tuple[Path, Split | None, tuple[str, ...]]], list[Skipped]]:
    """Each file with its top folder's split and the folders below that, and what is hidden."""
    # Two levels are listed by name so that a split's or a breed's folder may be a link.
    found = {*root.glob("*"), *root.glob("*/*"), *root.glob("*/*/**/*")}
    files, hidden = [], {}
    for path in sorted(p for p in found if not p.is_dir()):
        parts = path.relative_to(root).parts
        if depth := next((n for n, part in enumerate(parts, 1) if is_system_name(part)), 0):
            hidden[root.joinpath(*parts[:depth])] = "a hidden or system file"
            continue
        folders, split = parts[:-1], None
        while folders and (named := split_named(folders[0])):  # archives may have it twice
            folders, split = folders[1:], named
        files.append((path, split, folders))
    return files, [Skipped(*each) for each in hidden.items()]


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


def _find_header(index: Path, lines: Sequence[str]) -> tuple[int, str]:
    """How many lines lie above the header, such as a title or `sep=;`, and the delimiter."""
    declared = re.findall(r'^"?sep=([^"\s])', "".join(lines[:1]), re.IGNORECASE)
    for number, line in enumerate(lines[:MOST_TITLE_LINES]):
        for delimiter in *declared, *",;\t":
            if {"path", "breeds"} <= {cell.strip(' "\n').lower() for cell in line.split(delimiter)}:
                return number, delimiter
    raise SetupError(
        f"{index} must have a header with the columns path and breeds. "
        f"It starts with {''.join(lines).strip()[:80].partition('\n')[0]!r}."
    )


def _list_index(index: Path) -> Iterator[Row | Skipped]:
    text = list(io.StringIO(_read_text(index, 'Save it as "CSV UTF-8".')))
    above, delimiter = _find_header(index, text)
    reader = csv.reader(text[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        lines = [(above + reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        number = above + reader.line_num
        raise SetupError(f"{index}, line {number}: {error}. Mend its quotes.") from error
    columns = [cell.strip().lower() for cell in lines[0][1]]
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
    if split and not split_named(split):
        raise ValueError(f"the split {split!r} is not train, valid or test")
    kind = _parse_kind(cells.get("kind") or Kind.DOG)
    set_name, group = cells.get("set") or SET_NAMES[kind], cells.get("group", "")
    return Row(
        path=root / path.replace("\\", "/"),
        split=split_named(split),
        set=set_name,
        kind=kind,
        names=_pieces(cells.get("breeds", "")) if kind is Kind.DOG else (),
        group=group,
        source=cells.get("source", ""),
        dog_boxes=_dog_boxes(cells.get("boxes", "")),
        description=cells.get("description", ""),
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
