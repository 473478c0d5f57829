"""The files that a command is asked to write."""

from pathlib import Path

from core.errors import SetupError


def check_output(path: Path) -> None:
    """Refuses a path before the slow work, rather than after it."""
    if path.is_dir() or not path.parent.is_dir():
        raise SetupError(f"Cannot write {path}. Name a file in a folder that exists.")


def check_report(path: Path) -> None:
    check_output(path)
    # In `--report *.jpg`, the shell makes the first photo the report.
    if path.exists() and path.suffix.lower() not in (".html", ".htm") and path.is_file():
        raise SetupError(f"The report would overwrite {path}. Name a file that ends in .html.")


def write_output(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise SetupError(f"Could not write {path} ({error.strerror}). Name another.") from error
