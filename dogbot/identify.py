"""`dogbot identify`: names the breeds in files and folders, on the worker's own code path."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from core.images import MAX_BYTES
from core.settings import Settings
from core.verdict import Kind, Subject, Verdict
from dogbot.terminal import positive, printable
lazy from inference.batches import in_batches
lazy from inference.loading import load_recognizer

MANY_FILES = 20
# In a folder these are photos; other files are passed over. A file named outright is always tried.
PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".gif", ".bmp"),
    *(".heic", ".heif", ".hif", ".avif", ".tif", ".tiff"),
}

Answer = Verdict | str
"""A verdict, or why there is none."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a photo, or a folder of them")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    parser.add_argument(
        "--top", type=positive, default=5, metavar="N", help="breeds to list (default: 5)"
    )


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def _files(path: str) -> list[tuple[str, str | None]]:
    """Each file under `path`, spelled as given, with the error if it is known already."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path would tidy the spelling
        return [(path, None)]
    found: list[tuple[str, str | None]] = []

    def unreadable(error: OSError) -> None:
        found.append((error.filename, _cause(error)))

    for folder, subfolders, names in os.walk(path, onerror=unreadable):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        found += [
            (os.path.join(folder, name), None)  # noqa: PTH118
            for name in sorted(names)
            if not name.startswith(".") and Path(name).suffix.lower() in PHOTO_SUFFIXES
        ]
    return found or [(path, "no photos in this folder")]


def _read(path: str) -> bytes | str:
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_BYTES + 1)  # enough for the decoder to refuse it
    except OSError as error:
        return _cause(error)


def _answers(
    files: Sequence[tuple[str, str | None]], top: int, settings: Settings
) -> Iterator[Answer]:

    recognizer = load_recognizer(settings, warm=len(files) >= MANY_FILES)

    def answer(batch: Sequence[tuple[str, str | None]]) -> list[Answer]:
        contents = [error or _read(path) for path, error in batch]
        verdicts = iter(recognizer.identify([c for c in contents if isinstance(c, bytes)], top))
        return [next(verdicts) if isinstance(c, bytes) else c for c in contents]

    return in_batches(answer, files, recognizer.batch_size)


def _json_line(path: str, answer: Answer) -> str:
    if not isinstance(answer, Verdict):
        return json.dumps({"file": path, "error": answer})
    subjects = [subject.model_dump() for subject in answer.subjects]
    line = {
        "file": path,
        "kind": answer.kind,
        "sure": answer.sure,
        "breeds": subjects[0]["breeds"] if subjects else [],
        "subjects": subjects,
    }
    return json.dumps(line | ({"not_a_dog": answer.not_a_dog} if answer.not_a_dog else {}))


def _cells(subject: Subject) -> tuple[str, str]:
    guesses = ", ".join(
        f"{guess.name} {guess.probability:.0%}"
        for rank, guess in enumerate(subject.breeds)
        if rank == 0 or guess.probability >= 0.005
    )
    if subject.kind is Kind.HUMAN:
        return "human", f"looks like: {guesses}"
    if subject.cross:
        return "dog, unsure", f"perhaps a {subject.cross}; {guesses}"
    return "dog" if subject.sure else "dog, unsure", guesses


def _row(width: int, file: str, kind: str, breeds: str) -> str:
    return f"{printable(file):{width}}  {kind:11}  {printable(breeds)}".rstrip()


def _table_rows(path: str, answer: Answer, width: int) -> str:
    if not isinstance(answer, Verdict):
        return _row(width, path, "error", answer)
    if not answer.subjects:
        return _row(width, path, "other", (answer.not_a_dog or "").replace("-", " "))
    return "\n".join(
        _row(width, "" if place else path, *_cells(subject))
        for place, subject in enumerate(answer.subjects)
    )


def main(args: argparse.Namespace, settings: Settings) -> int:
    files = [file for path in args.paths for file in _files(path)]
    answers = _answers(files, args.top, settings)
    width = min(60, max(len("File"), *(len(path) for path, _ in files)))
    if not args.json:
        print(_row(width, "File", "Kind", "Breeds"))

    console = Console(stderr=True, soft_wrap=True)
    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # so that rows scroll above the bar
        disable=len(files) < MANY_FILES or not console.is_terminal,
    )
    failed = False
    with progress:
        bar = progress.add_task("Identifying", total=len(files))
        for (path, _), answer in zip(files, answers, strict=True):
            print(_json_line(path, answer) if args.json else _table_rows(path, answer, width))
            failed |= not isinstance(answer, Verdict)
            progress.advance(bar)
    return int(failed)
