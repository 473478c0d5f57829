"""Pretrained checkpoints: found in the operator's folder or the cache, or downloaded once."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from safetensors import safe_open
lazy from huggingface_hub import constants, hf_hub_download, hf_hub_url, try_to_load_from_cache
lazy from huggingface_hub.constants import HF_HUB_CACHE

from core.errors import SetupError, TransientError
from core.machine import check_writable
from core.settings import Settings
from inference.arrays import Floats
from inference.model_files.backbones import Backbone, Download
from inference.model_files.parts import NoRangesError, download_part

WEIGHTS = "model.safetensors"


def download_folder() -> Path:
    return Path(HF_HUB_CACHE)


def is_at_hand(download: Download, settings: Settings) -> bool:
    """Whether `weights` will do without a download."""
    return _has_whole(download, settings) or _part_path(download).is_file()


def _has_whole(download: Download, settings: Settings) -> bool:
    return settings.backbones_dir is not None or _cached(download, WEIGHTS) is not None


def _part_path(download: Download) -> Path:
    name = f"{download.repository.replace('/', '--')}-{download.revision}.safetensors"
    return Path(constants.HF_ASSETS_CACHE, "dogbot", name)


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

    with _downloading(download):
        return Path(hf_hub_download(name, filename, revision=download.revision))


@contextmanager
def _downloading(download: Download) -> Iterator[None]:
    check_writable(download_folder(), "HF_HOME")
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    except Exception as error:  # the client raises its own, httpx's and the system's types
        raise TransientError(
            f"Could not download {download.repository} from huggingface.co "
            f"({type(error).__name__}). Check the network and the free disk space, or set "
            "DOGBOT_BACKBONES_DIR to a folder that has it."
        ) from error


def weights(download: Download, settings: Settings) -> Path:
    """The checkpoint or, unless it is here whole, only the part of it that serving uses."""
    if download.part and not _has_whole(download, settings):
        path = _part_path(download)
        if not path.is_file():
            url = hf_hub_url(download.repository, WEIGHTS, revision=download.revision)
            with _downloading(download), suppress(NoRangesError):
                download_part(url, download.part, path)
        if path.is_file():
            return path
    return fetch(download, settings)


def _download_checksum(download: Download, settings: Settings) -> str:
    """The whole checkpoint's SHA-256, which a sound part of it stands for."""
    found, part = checksum(weights(download, settings), settings), download.part
    return part.whole_sha256 if part and found == part.sha256 else found


def weight_files(backbone: Backbone, settings: Settings) -> list[Path]:
    """The files that hold a backbone's tensors. A later file's replace an earlier one's."""
    downloaded = [weights(backbone.download, settings)] if backbone.download else []
    return downloaded + ([backbone.folder / backbone.weights_file] if backbone.weights_file else [])


class Checkpoint:
    """A backbone's tensors, each read from its file when it is asked for."""

    def __init__(self, backbone: Backbone, settings: Settings) -> None:
        self._paths: dict[str, Path] = {}
        for path in weight_files(backbone, settings):
            with safe_open(path, "numpy") as file:
                self._paths |= dict.fromkeys(file.keys(), path)

    @property
    def names(self) -> list[str]:
        return list(self._paths)

    def __getitem__(self, name: str) -> Floats:
        # Opened anew each time, or every page that was read would count as our memory.
        with safe_open(self._paths[name], "numpy") as file:
            tensor: Floats = file.get_tensor(name)
        return tensor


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
    found = [_download_checksum(backbone.download, settings)] if backbone.download else []
    own = [backbone.folder / backbone.weights_file] if backbone.weights_file else []
    return " ".join(found + [checksum(path, settings) for path in own])


def downloads_of(backbones: Iterable[Backbone]) -> list[Download]:
    return list(dict.fromkeys(backbone.download for backbone in backbones if backbone.download))


def checksums(downloads: Iterable[Download], settings: Settings) -> dict[str, str]:
    """Each checkpoint's SHA-256, by its repository, as a manifest records them."""
    return {d.repository: _download_checksum(d, settings) for d in downloads}


def verify(downloads: Iterable[Download], expected: Mapping[str, str], settings: Settings) -> None:
    """Refuses checkpoints other than those that a model was fitted to."""
    for download in downloads:
        path, name = weights(download, settings), download.repository
        if _download_checksum(download, settings) != expected.get(name):
            raise SetupError(
                f"{path} is not the {name} that this model was trained with. "
                "Delete it to download it again, or retrain the model."
            )
