"""Picks the subcommand, and turns what the operator must fix into one line.

The subcommand NAME is the module `dogbot.NAME`, imported only when it is chosen. It has
`main(args, settings)`, which may return an exit status, and optionally `add_arguments(parser)`.
"""

import argparse
import errno
import faulthandler
import os
import resource
import signal
import sys
from collections.abc import Sequence
from importlib import import_module, metadata

from core.errors import SetupError, TransientError
from core.logs import configure_logging, redact
from core.machine import limit_math_threads
from core.settings import export_proxy_settings, load_settings, warn_of_typos

COMMANDS = {
    "run": "run everything on this machine; with no token, in a sandbox chat",
    "bot": "run only the part that talks to Telegram",
    "worker": "run only the part that looks at photos",
    "doctor": "check the token, Redis, the model and the device",
    "check-device": "compare the GPU's or CPU's fast path with plain torch, on your photos",
    "delete-webhook": "delete the bot's webhook at Telegram, so that it can poll",
    "identify": "name the breeds in files or folders",
    "train": "train a model on a folder of photos",
    "evaluate": "measure a model on a folder of photos",
    "stats": "show each day's users, photos and answers",
    "corrections": "export the counts of users' corrections",
}
_DISK_ERRORS = {
    errno.ENOSPC: "The disk is full",
    errno.EDQUOT: "The disk quota is used up",
    errno.EROFS: "The disk is read-only",
    errno.EACCES: "Permission is denied",
}
_LONGEST_REPORT = 2000  # characters, which a pipe takes without blocking
_STANDARD_ERROR = 2


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="dogbot",
        description="A Telegram bot that names a dog's breed from a photo.",
        epilog="Settings come from DOGBOT_* variables, or from .env in the current folder.",
    )
    parser.add_argument("--version", action="version", version=metadata.version("dog-breed-bot"))
    # A part of `dogbot run` gets its settings from it alone, and hands its last error back.
    parser.add_argument("--report-fd", type=int, help=argparse.SUPPRESS)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    chosen = next((word for word in argv if word in COMMANDS), None)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = import_module(f"dogbot.{name.replace('-', '_')}")
            command.set_defaults(main=module.main)
            if hasattr(module, "add_arguments"):
                module.add_arguments(command)
    return parser.parse_args(argv or ["--help"])


def main(argv: Sequence[str] | None = None) -> int:
    limit_math_threads()
    args = _parse(sys.argv[1:] if argv is None else argv)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would put photos on a disk
    faulthandler.enable(_STANDARD_ERROR)
    try:
        env_file = ".env" if args.report_fd is None else None
        settings = load_settings(env_file)
        configure_logging(settings)
        warn_of_typos(env_file)
        export_proxy_settings(env_file)
        status: int | None = args.main(args, settings)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as in `dogbot identify ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        return _report(error, args.report_fd)
    return status or 0


def _report(error: Exception, report_fd: int | None) -> int:
    """Says on one line what stopped the command, and returns the exit status. A bug is raised."""
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:  # of a write that nobody checked
        where = f": {error.filename}" if error.filename else ""
        passing = error.errno in (errno.ENOSPC, errno.EDQUOT)
        error = (TransientError if passing else SetupError)(f"{_DISK_ERRORS[error.errno]}{where}.")
    cause = str(error) if isinstance(error, SetupError) else f"{type(error).__name__}: {error}"
    line = redact(" ".join(cause.splitlines()))[:_LONGEST_REPORT]
    if report_fd is not None:
        os.write(report_fd, line.encode(errors="backslashreplace"))
    if not isinstance(error, SetupError):
        raise error
    if report_fd is None:
        print(f"dogbot: {line}", file=sys.stderr)
    return os.EX_TEMPFAIL if isinstance(error, TransientError) else os.EX_CONFIG
