"""What the commands share in reading arguments and writing to a terminal."""

import argparse
import sys


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="MODEL",
        help="default, large, densenet, classic or a model's folder (default: DOGBOT_MODEL)",
    )


def note(line: str) -> None:
    """Writes a line to standard error."""
    print(printable(line), file=sys.stderr)


def printable(text: str) -> str:
    """The text with control characters escaped, so that a file's name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
