"""Repairs the one kind of damage to Redis's append-only file that a power cut leaves."""

import logging
import os
import shutil
import time
from pathlib import Path

log = logging.getLogger(__name__)

FOLDER = "appendonlydir"
_PIECE_BYTES = 2**20


def _length_without_trailing_zeros(path: Path) -> int:
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(0, end - _PIECE_BYTES))
            if kept := len(file.read(end - start).rstrip(b"\0")):
                return start + kept
            end = start
    return 0


def repair_after_power_cut(data_folder: Path) -> None:
    """Cuts zeros off the end of the file, and keeps a copy of it as it was.

    The zeros are a write that never reached the disk, and that Redis therefore never confirmed.
    Redis itself drops the half of a command that may come before them.
    """
    for path in (data_folder / FOLDER).glob("*.incr.aof"):
        if (length := _length_without_trailing_zeros(path)) < path.stat().st_size:
            copy = data_folder / f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}"
            shutil.copyfile(path, copy)
            os.truncate(path, length)
            log.warning(
                "Repaired Redis's append-only file, which ended in zeros as after a power cut. "
                "A copy is in %s. It holds users' data, so delete it once all is well",
                copy,
            )
