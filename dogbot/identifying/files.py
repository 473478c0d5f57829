"""Finds and reads the files that the paths name."""

import os
from pathlib import Path
from typing import NamedTuple

from core.images import MAX_BYTES
from core.system_files import is_system_name

# In a folder these are photos; other files are passed over. A file named outright is always tried.
PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".gif", ".bmp"),
    *(".heic", ".heif", ".hif", ".avif", ".tif", ".tiff"),
}


class File(NamedTuple):
    path: str
    """Spelled as given."""
    error: str | None = None
    """Where it is known before the file is read."""


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def files_under(path: str) -> list[File]:
    if not os.path.isdir(path):  # noqa: PTH112 - Path would tidy the spelling
        return [File(path)]
    found: list[File] = []

    def unreadable(error: OSError) -> None:
        found.append(File(error.filename, _cause(error)))

    for folder, subfolders, names in os.walk(path, onerror=unreadable):
        subfolders[:] = sorted(name for name in subfolders if not is_system_name(name))
        found += [
            File(os.path.join(folder, name))  # noqa: PTH118
            for name in sorted(names)
            if not is_system_name(name) and Path(name).suffix.lower() in PHOTO_SUFFIXES
        ]
    return found or [File(path, "no photos in this folder")]


def read(path: str) -> bytes | str:
    """The file's content, or why there is none."""
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_BYTES + 1)  # enough for the decoder to refuse it
    except OSError as error:
        return _cause(error)
