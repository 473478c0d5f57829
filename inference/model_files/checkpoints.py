"""Pretrained checkpoints: found in the operator's folder or the cache, or downloaded once."""

import hashlib
import json
import logging
import re
from contextlib import suppress
from pathlib import Path

from core.errors import SetupError, TransientError
from core.machine import check_writable
from core.settings import Settings

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
# The commit of each repository that we download, so that a new upload there changes nothing here.
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "timm/densenet121.ra_in1k": "92007b6200e0b4a4fe68cb4e3947022a928aaaae",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}


def _revision(name: str) -> str:
    if name not in REVISIONS:
        raise SetupError(f"This model needs {name}, which this dogbot does not know. Upgrade it.")
    return REVISIONS[name]


def download_folder() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE)


def is_at_hand(name: str, settings: Settings) -> bool:
    """Whether `fetch` will do without a download."""
    return settings.backbones_dir is not None or _cached(name, WEIGHTS) is not None


def _cached(name: str, filename: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(name, filename, revision=_revision(name))
    return Path(cached) if isinstance(cached, str) else None


def fetch(name: str, settings: Settings, filename: str = WEIGHTS) -> Path:
    """The path of one file of the Hugging Face model `name`. Once cached, it needs no network."""
    if settings.backbones_dir is not None:
        path = settings.backbones_dir / name / filename
        if not path.is_file():
            raise SetupError(
                f"{path} is missing. Copy it from https://huggingface.co/{name}/tree/"
                f"{_revision(name)}, or unset DOGBOT_BACKBONES_DIR."
            )
        return path

    if cached := _cached(name, filename):
        return cached
    from huggingface_hub import constants, hf_hub_download

    check_writable(download_folder(), "HF_HOME")
    log.info("Downloading %s of %s, once", filename, name)
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(hf_hub_download(name, filename, revision=_revision(name)))
    except Exception as error:  # the client raises its own, httpx's and the system's types
        raise TransientError(
            f"Could not download {name} from huggingface.co ({type(error).__name__}). Check the "
            "network and the free disk space, or set DOGBOT_BACKBONES_DIR to a folder that has it."
        ) from error


def checksum(name: str, settings: Settings) -> str:
    """The checkpoint's SHA-256, remembered by size and time because hashing takes seconds."""
    path = fetch(name, settings).resolve()
    stat = path.stat()
    identity = json.dumps([str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    note = settings.cache_dir / "checksums" / hashlib.sha256(identity.encode()).hexdigest()
    with suppress(OSError):
        if re.fullmatch(b"[0-9a-f]{64}", noted := note.read_bytes()):
            return noted.decode()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):  # a read-only cache only makes each start slower
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(digest, "ascii")
    return digest


def verify(checksums: dict[str, str], settings: Settings) -> None:
    """Refuses checkpoints other than those that a model was fitted to."""
    for name, expected in checksums.items():
        if checksum(name, settings) != expected:
            raise SetupError(
                f"{fetch(name, settings)} is not the {name} that this model was trained with. "
                "Delete it to download it again, or retrain the model."
            )
