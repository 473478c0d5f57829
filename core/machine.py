"""What this process may use of its machine: cores, memory and disk, within a container's limits."""

import ctypes
import errno
import math
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from core.errors import SetupError, TransientError

GB = 10**9

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_LARGE_BUFFER_BYTES = 4 * 2**20
_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's control group and those above it, each of which may set a limit."""
    lines = _OWN_CGROUPS.read_text("utf-8").splitlines() if _OWN_CGROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if not controllers or controller in controllers.split(","):  # version 2 names none
            group = Path(path.lstrip("/"))
            yield from (_CGROUPS / controllers / each for each in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    """The numbers in a control group's files. Empty where they set no limit."""
    with suppress(OSError, ValueError):  # a missing file, or the word "max"
        numbers = [int(word) for file in files for word in file.read_text("utf-8").split()]
        return numbers if min(numbers) > 0 else []
    return []


def core_count() -> int:
    """The cores that this process can keep busy."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    counts = [allowed or 1]
    for folder in _cgroup_folders("cpu"):
        version_1 = folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"
        if limit := _numbers(folder / "cpu.max") or _numbers(*version_1):
            quota, period = limit
            counts.append(math.ceil(quota / period))
    return min(counts)


def limit_math_threads() -> None:
    """Tells torch and NumPy of a CPU quota, which they cannot see. Call it before their import."""
    if (cores := core_count()) < (os.cpu_count() or 1):
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))


def return_large_buffers() -> None:
    """Has glibc give large buffers back to the system as soon as they are freed.

    Otherwise each thread keeps the memory of the largest file that it has ever handled.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BUFFER_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BUFFER_BYTES)


def memory_bytes() -> int:
    """The machine's memory, or a container's limit where that is lower."""
    limits = [
        limit
        for folder in _cgroup_folders("memory")
        for name in ("memory.max", "memory.limit_in_bytes")
        for limit in _numbers(folder / name)
    ]
    return min([psutil.virtual_memory().total, *limits])


def nearest_existing(path: Path) -> Path:
    """The path itself, or the folder in which it would be made."""
    return next(each for each in (path, *path.absolute().parents) if os.access(each, os.F_OK))


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free


def write_error(folder: Path, variable: str, error: OSError) -> SetupError:
    """The line for a failed write to the folder that the setting `variable` names."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return TransientError(f"The disk that holds {folder} is full. Free some space on it.")
    return SetupError(
        f"Cannot write to {folder}: {error.strerror}. Set {variable} to a folder of yours."
    )


def check_writable(folder: Path, variable: str) -> None:
    """Writes a nameless file in the folder, or where the folder would be made."""
    try:
        with tempfile.TemporaryFile(dir=nearest_existing(folder), buffering=0) as file:
            file.write(b"\n")
    except OSError as error:
        raise write_error(folder, variable, error) from error
