"""Says before a long download that the machine is too small for it."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

from core.errors import SetupError
from core.settings import Settings
from inference.backbones import DENSENET, DETR, MOBILENET, SIGLIP
from inference.checkpoints import is_at_hand

GB = 10**9
# Each checkpoint with its compiled graphs, and the memory that a first start peaks at.
DISK = {
    DENSENET.name: 0.1 * GB,
    MOBILENET.name: 0.08 * GB,
    SIGLIP.name: 2.05 * GB,
    DETR.name: 0.27 * GB,
}
MEMORY_WITH_SECOND_OPINION = 3 * GB
SMALLER = "or set DOGBOT_MODEL=densenet, which needs far less"


def _memory() -> int:
    """A container's limit, where it has one."""
    with suppress(OSError, ValueError):
        return int(Path("/sys/fs/cgroup/memory.max").read_text())
    return psutil.virtual_memory().total


def check_room(backbones: Collection[str], settings: Settings) -> None:
    missing = [name for name in backbones if not is_at_hand(name, settings)]
    if SIGLIP.name not in missing:
        return
    if (memory := _memory()) < MEMORY_WITH_SECOND_OPINION:
        raise SetupError(
            f"This model's first start needs {MEMORY_WITH_SECOND_OPINION / GB:.0f} GB of memory "
            f"and there is {memory / GB:.1f} GB. Use a larger machine, {SMALLER}."
        )
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = next(p for p in (Path(HF_HUB_CACHE) / "_").absolute().parents if p.exists())
    needed, free = sum(DISK.get(name, 0) for name in missing), shutil.disk_usage(folder).free
    if free < needed:
        raise SetupError(
            f"This model needs {needed / GB:.1f} GB of disk and {folder} has {free / GB:.1f} GB "
            f"free. Make room, {SMALLER}."
        )
