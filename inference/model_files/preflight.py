"""Says before a long download that the machine is too small for it."""

from collections.abc import Collection

from core.errors import SetupError, TransientError
from core.machine import GB, free_bytes, memory_bytes
from core.settings import Settings
from inference.model_files.backbones import Download
from inference.model_files.checkpoints import download_folder, is_at_hand

_SMALLER_MODEL = "or set DOGBOT_MODEL=densenet, which needs far less"


def check_resources(downloads: Collection[Download], settings: Settings) -> None:
    missing = [download for download in downloads if not is_at_hand(download, settings)]
    if not (needed := max((download.memory_bytes for download in missing), default=0)):
        return  # a small model's download fails quickly enough by itself
    if (memory := memory_bytes()) < needed:
        raise SetupError(
            f"This model's first start needs {needed / GB:.1f} GB of memory "
            f"and there is {memory / GB:.1f} GB. Use a larger machine, {_SMALLER_MODEL}."
        )
    folder = download_folder()
    needed, free = sum(download.disk_bytes for download in missing), free_bytes(folder)
    if free < needed:
        raise TransientError(
            f"This model needs {needed / GB:.1f} GB of disk and {folder} has {free / GB:.1f} GB "
            f"free. Free some space, {_SMALLER_MODEL}."
        )
