"""Says before a long download that the machine is too small for it."""

from collections.abc import Collection

from core.errors import SetupError, TransientError
from core.machine import GB, free_bytes, memory_bytes
from core.settings import Settings
from inference.model_files.backbones import DENSENET, DETR, MOBILENET, SIGLIP
from inference.model_files.checkpoints import download_folder, is_at_hand

# Each checkpoint with its compiled graphs, and the memory that a first start peaks at.
DISK = {
    DENSENET.name: 0.1 * GB,
    MOBILENET.name: 0.08 * GB,
    SIGLIP.name: 2.05 * GB,
    DETR.name: 0.27 * GB,
}
MEMORY_WITH_SECOND_OPINION = 3 * GB
SMALLER = "or set DOGBOT_MODEL=densenet, which needs far less"


def check_resources(backbones: Collection[str], settings: Settings) -> None:
    missing = [name for name in backbones if not is_at_hand(name, settings)]
    if SIGLIP.name not in missing:
        return
    if (memory := memory_bytes()) < MEMORY_WITH_SECOND_OPINION:
        raise SetupError(
            f"This model's first start needs {MEMORY_WITH_SECOND_OPINION / GB:.0f} GB of memory "
            f"and there is {memory / GB:.1f} GB. Use a larger machine, {SMALLER}."
        )
    folder = download_folder()
    needed, free = sum(DISK.get(name, 0) for name in missing), free_bytes(folder)
    if free < needed:
        raise TransientError(
            f"This model needs {needed / GB:.1f} GB of disk and {folder} has {free / GB:.1f} GB "
            f"free. Make room, {SMALLER}."
        )
