"""Downloads one stretch of a safetensors file, as a safetensors file of its own."""

import fcntl
import hashlib
import json
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path

lazy from huggingface_hub import constants, get_session
lazy from rich.console import Console
lazy from rich.progress import DownloadColumn, Progress

from inference.model_files.backbones import Part

_LENGTH_BYTES = 8


class NoRangesError(Exception):
    """The server sends only whole files, as some mirrors do."""


class WrongChecksumError(Exception):
    pass


def _stream(url: str, start: int, end: int) -> Iterator[bytes]:
    headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=timeout
    ) as response:
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            raise NoRangesError
        yield from response.iter_bytes()


def _layout(url: str, prefix: str) -> tuple[bytes, int, int]:
    """The new file's header, and where its tensors start and end in the old one."""
    data_start = _LENGTH_BYTES + int.from_bytes(b"".join(_stream(url, 0, _LENGTH_BYTES)), "little")
    listed = json.loads(b"".join(_stream(url, _LENGTH_BYTES, data_start)))
    tensors = {name: entry for name, entry in listed.items() if name.startswith(prefix)}
    offsets = [offset for entry in tensors.values() for offset in entry["data_offsets"]]
    start, end = min(offsets), max(offsets)
    for entry in tensors.values():
        entry["data_offsets"] = [offset - start for offset in entry["data_offsets"]]
    header = json.dumps(tensors, sort_keys=True).encode()
    header += b" " * (-len(header) % 8)  # so that the tensors stay aligned
    length = len(header).to_bytes(_LENGTH_BYTES, "little")
    return length + header, data_start + start, data_start + end


def download_part(url: str, part: Part, target: Path) -> None:
    """Carries on from where an earlier try broke off."""
    header, start, end = _layout(url, part.prefix)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    with target.with_suffix(".lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if target.is_file():  # another worker was quicker
            return
        with partial.open("ab+") as file:
            file.write(header[file.tell() :])
            done = file.tell() - len(header)
            console = Console(stderr=True)
            columns = *Progress.get_default_columns(), DownloadColumn()
            with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
                task = progress.add_task("", total=end - start, completed=done)
                for piece in _stream(url, start + done, end) if start + done < end else ():
                    progress.advance(task, file.write(piece))
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if digest != part.sha256:
            partial.unlink()
            raise WrongChecksumError
        partial.replace(target)
