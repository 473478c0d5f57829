"""Pretrained checkpoints: found in the operator's folder or the cache, or downloaded once."""

import hashlib
import json
import logging
from pathlib import Path

from core.errors import SetupError
from core.settings import Settings

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"


def is_at_hand(name: str, settings: Settings) -> bool:
    """Whether `fetch` will do without a download."""
    return settings.backbones_dir is not None or _cached(name, WEIGHTS) is not None


def _cached(name: str, filename: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(name, filename)
    return Path(cached) if isinstance(cached, str) else None


def fetch(name: str, settings: Settings, filename: str = WEIGHTS) -> Path:
    """The path of one file of the Hugging Face model `name`. Once cached, it needs no network."""
    if settings.backbones_dir is not None:
        path = settings.backbones_dir / name / filename
        if not path.is_file():
            raise SetupError(
                f"{path} is missing. Copy it from https://huggingface.co/{name}, "
                "or unset DOGBOT_BACKBONES_DIR."
            )
        return path

    if cached := _cached(name, filename):
        return cached
    from huggingface_hub import constants, hf_hub_download

    log.info("Downloading %s of %s, once", filename, name)
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(hf_hub_download(name, filename))
    except Exception as error:  # the client raises its own, httpx's and the system's types
        raise SetupError(
            f"Could not download {name} from huggingface.co ({type(error).__name__}). Check the "
            "network and the free disk space, or set DOGBOT_BACKBONES_DIR to a folder that has it."
        ) from error


def checksum(name: str, settings: Settings) -> str:
    """The checkpoint's SHA-256, remembered by size and time because hashing takes seconds."""
    path = fetch(name, settings).resolve()
    stat = path.stat()
    identity = json.dumps([str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    note = settings.cache_dir / "checksums" / hashlib.sha256(identity.encode()).hexdigest()
    if note.is_file() and (digest := note.read_text()):
        return digest
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(digest)
    return digest


def verify(checksums: dict[str, str], settings: Settings) -> None:
    """Refuses checkpoints other than those that a model was fitted to."""
    for name, expected in checksums.items():
        if checksum(name, settings) != expected:
            raise SetupError(
                f"{fetch(name, settings)} is not the {name} that this model was trained with. "
                "Delete it to download it again, or retrain the model."
            )
