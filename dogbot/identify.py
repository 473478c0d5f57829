"""`dogbot identify`: names the breeds in files and folders, on the worker's own code path."""

import argparse
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from core.settings import Settings
from dogbot.identifying.files import File, files_under, read
from dogbot.identifying.lines import json_line, table_row, table_rows
from dogbot.identifying.results import BREEDS_SHOWN, Result, per_folder, summary
from dogbot.identifying.spreadsheet import Spreadsheet
from dogbot.outputs import check_report, write_output
from dogbot.terminal import add_model_option, note, positive
from inference.recognizer import Recognizer
lazy from dogbot.identifying import contact_sheet
lazy from inference.batches import in_batches
lazy from inference.loading import load_recognizer

MANY_FILES = 20
TOP = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a photo, or a folder of them")
    add_model_option(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    form.add_argument("--csv", action="store_true", help="print a spreadsheet, a row for each file")
    parser.add_argument(
        "--separator",
        choices=(",", ";"),
        default=",",
        metavar="CHARACTER",
        help="for --csv: a comma, or ';' for an Excel that writes decimals with a comma",
    )
    parser.add_argument(
        "--per-folder",
        action="store_true",
        help="take each folder's photos to be of one dog, and combine them",
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="also write a contact sheet, as one HTML file"
    )
    parser.add_argument(
        "--top", type=positive, default=TOP, metavar="N", help="breeds to list (default: 5)"
    )


def _results(files: Sequence[File], top: int, recognizer: Recognizer) -> Iterator[Result]:
    def answer(batch: Sequence[File]) -> list[Result]:
        contents = [error or read(path) for path, error in batch]
        verdicts = iter(recognizer.identify([c for c in contents if isinstance(c, bytes)], top))
        return [
            Result(file.path, next(verdicts) if isinstance(content, bytes) else content)
            for file, content in zip(batch, contents, strict=True)
        ]

    return in_batches(answer, files, recognizer)


def _printer(args: argparse.Namespace, files: Sequence[File]) -> Callable[[Result], None]:
    """Prints any header, and returns what prints a result."""
    if args.json:
        return lambda result: print(json_line(result.with_top(args.top)))
    if args.csv:
        assert isinstance(sys.stdout, io.TextIOWrapper)
        sys.stdout.reconfigure(encoding="utf-8")
        return Spreadsheet(sys.stdout, args.separator).add
    width = min(60, max(len("File"), *(len(file.path) for file in files)))
    print(table_row(width, "File", "Kind", "Breeds"))
    return lambda result: print(table_rows(result.with_top(args.top), width))


def main(args: argparse.Namespace, settings: Settings) -> int:
    if args.report:
        check_report(args.report)
    settings = settings.model_copy(update={"model": args.model or settings.model})
    files = [file for path in args.paths for file in files_under(path)]
    recognizer = load_recognizer(settings, warm=len(files) >= MANY_FILES)
    show = _printer(args, files)

    console = Console(stderr=True, soft_wrap=True)
    in_terminal = sys.stdout.isatty()
    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=in_terminal,  # so that rows scroll above the bar
        disable=len(files) < MANY_FILES or not console.is_terminal or (args.csv and in_terminal),
    )
    results = []
    with progress:
        answered = _results(files, max(args.top, TOP), recognizer)
        tracked = progress.track(answered, len(files), description="Identifying")
        for result in per_folder(tracked) if args.per_folder else tracked:
            show(result)
            results.append(result.with_top(BREEDS_SHOWN))
    closing = summary(results, "folder" if args.per_folder else "photo")
    sys.stdout.flush()
    if len(files) > 1:
        note(closing)
    if args.report:
        write_output(args.report, contact_sheet.render(results, closing, recognizer.model_id))
        note(f"Wrote {args.report}.")
    return int(any(result.kind == "error" for result in results))
