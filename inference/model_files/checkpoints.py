"""Pretrained checkpoints: found in the operator's folder or the cache, or downloaded once."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

lazy from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
lazy from huggingface_hub.constants import HF_HUB_CACHE

from core.errors import SetupError, TransientError
from core.machine import check_writable
from core.settings import Settings
from inference.model_files.backbones import Backbone, Download

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"


def download_folder() -> Path:
    return Path(HF_HUB_CACHE)


def is_at_hand(download: Download, settings: Settings) -> bool:
    """Whether `fetch` will do without a download."""
    return settings.backbones_dir is not None or _cached(download, WEIGHTS) is not None


def _cached(download: Download, filename: str) -> Path | None:
    cached = try_to_load_from_cache(download.repository, filename, revision=download.revision)
    return Path(cached) if isinstance(cached, str) else None


def fetch(download: Download, settings: Settings, filename: str = WEIGHTS) -> Path:
    """The path of one file of a checkpoint. Once cached, it needs no network."""
    name = download.repository
    if settings.backbones_dir is not None:
        path = settings.backbones_dir / name / filename
        if not path.is_file():
            raise SetupError(
                f"{path} is missing. Copy it from https://huggingface.co/{name}/tree/"
                f"{download.revision}, or unset DOGBOT_BACKBONES_DIR."
            )
        return path

    if cached := _cached(download, filename):
        return cached

    check_writable(download_folder(), "HF_HOME")
    log.info("Downloading %s of %s, once", filename, name)
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(hf_hub_download(name, filename, revision=download.revision))
    except Exception as error:  # the client raises its own, httpx's and the system's types
        raise TransientError(
            f"Could not download {name} from huggingface.co ({type(error).__name__}). Check the "
            "network and the free disk space, or set DOGBOT_BACKBONES_DIR to a folder that has it."
        ) from error


def weight_files(backbone: Backbone, settings: Settings) -> list[Path]:
    """The files that hold a backbone's tensors. A later file's replace an earlier one's."""
    downloaded = [fetch(backbone.download, settings)] if backbone.download else []
    return downloaded + ([backbone.folder / backbone.weights_file] if backbone.weights_file else [])


def config_file(backbone: Backbone, settings: Settings) -> Path | None:
    """The configuration of a transformers network. timm has its own built in."""
    if backbone.config_file:
        return backbone.folder / backbone.config_file
    if backbone.family == "timm" or backbone.download is None:
        return None
    return fetch(backbone.download, settings, "config.json")


def checksum(path: Path, settings: Settings) -> str:
    """The file's SHA-256, remembered by size and time because hashing can take seconds."""
    path = path.resolve()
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


def weights_checksum(backbone: Backbone, settings: Settings) -> str:
    return " ".join(checksum(path, settings) for path in weight_files(backbone, settings))


def downloads_of(backbones: Iterable[Backbone]) -> list[Download]:
    return list(dict.fromkeys(backbone.download for backbone in backbones if backbone.download))


def checksums(downloads: Iterable[Download], settings: Settings) -> dict[str, str]:
    """Each checkpoint's SHA-256, by its repository, as a manifest records them."""
    return {d.repository: checksum(fetch(d, settings), settings) for d in downloads}


def verify(downloads: Iterable[Download], expected: Mapping[str, str], settings: Settings) -> None:
    """Refuses checkpoints other than those that a model was fitted to."""
    for download in downloads:
        path, name = fetch(download, settings), download.repository
        if checksum(path, settings) != expected.get(name):
            raise SetupError(
                f"{path} is not the {name} that this model was trained with. "
                "Delete it to download it again, or retrain the model."
            )
