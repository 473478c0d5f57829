"""Results as CSV that Excel opens rightly, and in which no name becomes a formula or a date."""

import csv
from collections.abc import Sequence
from pathlib import PurePath
from typing import TextIO

from dogbot.identifying.files import PHOTO_SUFFIXES
from dogbot.identifying.results import BREEDS_SHOWN, Result
from dogbot.terminal import printable

_RANKS = range(1, BREEDS_SHOWN + 1)
COLUMNS = (
    *("file", "kind", "sure"),
    *(f"{name}_{rank}" for rank in _RANKS for name in ("breed", "percent")),
    *("size", "group", "photos", "note"),
)


class Spreadsheet:
    def __init__(self, output: TextIO, separator: str) -> None:
        if not output.isatty():
            output.write("\N{BYTE ORDER MARK}")  # without it, Excel garbles accents
        # All text is quoted, since an Excel that splits at semicolons would split a name too.
        self._writer = csv.writer(output, delimiter=separator, quoting=csv.QUOTE_STRINGS)
        self._writer.writerow(COLUMNS)

    def add(self, result: Result) -> None:
        self._writer.writerow(_cells(result))


def _cells(result: Result) -> Sequence[str | int | None]:
    # Whole numbers, because the decimal mark differs between countries.
    ranked: list[str | int | None] = [
        cell
        for guess in result.breeds
        for cell in (_text(guess.name), round(100 * guess.probability))
    ]
    return [
        _path(result.path),
        result.kind,
        ("yes" if result.sure else "no") if result.kind == "dog" else None,
        *ranked,
        *[None] * (2 * BREEDS_SHOWN - len(ranked)),
        result.size or None,
        result.group or None,
        None if result.kind == "error" else len(result.photos) or 1,
        _text(result.note) or None,
    ]


def _path(path: str) -> str:
    """With ./ before it, a name such as =1+1.jpg, 007 or May 3 is text, and the same path."""
    is_photo = PurePath(path).suffix.lower() in PHOTO_SUFFIXES
    is_words = "/" in path and not any(map(str.isdigit, path))
    is_text = path.startswith(("/", "./", "../")) or (path[:1].isalpha() and (is_photo or is_words))
    return printable(path if is_text or path == "." else f"./{path}")


def _text(text: str) -> str:
    return printable(text if not text or text[0].isalpha() else f"'{text}")
