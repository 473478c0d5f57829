"""The cache of OpenVINO graphs: a folder for each backbone, with a checksum beside each file.

OpenVINO checks nothing that it reads, so a damaged file would crash it or change its answers.
"""

import fcntl
import hashlib
import logging
import platform
import shutil
import signal
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from core.errors import SetupError, TransientError
from core.machine import GB, check_writable, free_bytes, write_error
from core.settings import Settings
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import config_file, weights_checksum
from inference.model_files.folder import write_whole
from inference.runtimes.openvino_quiet import import_openvino

log = logging.getLogger(__name__)

_SOURCES = ("convert.py", "modules.py", "int8.py")
_LARGEST_GRAPH_BYTES = 0.4 * GB


def uses_int8() -> bool:
    """The 8-bit graphs are exact on any x86. Arm's 8-bit kernels differ, so it gets fp32."""
    return platform.machine().lower() in ("x86_64", "amd64")


def _checksum_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc32")


def _crc32(path: Path) -> bytes:
    crc = 0
    with path.open("rb") as file:
        for piece in iter(partial(file.read, 2**20), b""):
            crc = zlib.crc32(piece, crc)
    return b"%08x" % crc


def is_intact(path: Path) -> bool:
    """Whether the file is there, and as it was when it was written."""
    with suppress(OSError):
        if _checksum_path(path).read_bytes() == _crc32(path):
            return True
        log.warning("%s is damaged, and will be made again", path)
    return False


class GraphCache:
    """One backbone's graph, and that graph compiled for each processor that has used it."""

    def __init__(self, backbone: Backbone, settings: Settings) -> None:
        self._backbone = backbone
        self._settings = settings
        ranges = backbone.int8_ranges_file if uses_int8() else None
        self._ranges = [backbone.folder / ranges] if ranges else []
        digest = hashlib.sha256(backbone.model_dump_json().encode())
        digest.update(
            f"{weights_checksum(backbone, settings)} {import_openvino().__version__}".encode()
        )
        config = [backbone.folder / backbone.config_file] if backbone.config_file else []
        for source in [*map(Path(__file__).with_name, _SOURCES), *self._ranges, *config]:
            digest.update(source.read_bytes())
        self._root = settings.cache_dir / "compiled"
        self.folder = self._root / f"{backbone.id}-{digest.hexdigest()[:16]}"
        """Its name covers everything that the graph is made from."""
        self._graph_files = self.folder / "graph.xml", self.folder / "graph.bin"

    def graph(self) -> Path:
        """The graph's file, which is converted first if it is missing or damaged."""
        if not all(map(is_intact, self._graph_files)):
            with self._writing():
                if not all(map(is_intact, self._graph_files)):
                    self._prune()
                    self._convert()
        return self._graph_files[0]

    def save(self, path: Path, content: bytes) -> None:
        """Adds a file to `folder`."""
        with self._writing():
            write_whole(path, content)
            _checksum_path(path).write_bytes(_crc32(path))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """One writer at a time: workers that start together would each spend 2 GB on a graph."""
        check_writable(self._root, "DOGBOT_CACHE_DIR")
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            with (self._root / "lock").open("wb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise write_error(self._root, "DOGBOT_CACHE_DIR", error) from error

    def _prune(self) -> None:
        """Deletes this backbone's other graphs, and the loose files of older releases."""
        for path in self._root.iterdir():
            if path.is_dir() and path.name.rpartition("-")[0] in (self._backbone.id, ""):
                shutil.rmtree(path)
            elif path.suffix in (".xml", ".bin", ".blob"):
                path.unlink()

    def _convert(self) -> None:
        """Converts in a process of its own, so that torch's memory does not stay with ours."""
        backbone, settings = self._backbone, self._settings
        config_file(backbone, settings)  # downloaded here, where a failure can be told apart
        log.info("Compiling %s, once; this can take a minute", backbone.id)
        self.folder.mkdir()
        arguments = map(str, [self._graph_files[0], backbone.folder, *self._ranges])
        folders = settings.model_dump_json(include={"backbones_dir", "cache_dir"})
        done = subprocess.run(
            [sys.executable, "-P", "-m", "inference.runtimes.convert", *arguments],
            input=f"{backbone.model_dump_json()}\n{folders}",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise self._conversion_error(done)
        for path in self._graph_files:
            _checksum_path(path).write_bytes(_crc32(path))

    def _conversion_error(self, done: subprocess.CompletedProcess[str]) -> SetupError:
        log.debug("The conversion's output:\n%s", done.stderr)
        failure = f"Could not compile {self._backbone.id}"
        if done.returncode == -signal.SIGKILL:
            return TransientError(
                f"{failure}: it was killed, probably out of memory. Give the machine more, or "
                "set DOGBOT_MODEL=densenet."
            )
        cause = done.stdout.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        if (free := free_bytes(self._root)) < _LARGEST_GRAPH_BYTES:
            return TransientError(
                f"{failure} ({cause}). The disk that holds {self._root} has only "
                f"{free / GB:.1f} GB free."
            )
        return SetupError(
            f"{failure} ({cause}). Install the versions in constraints.txt, or set "
            "DOGBOT_PRECISION=full to run it uncompiled. DOGBOT_LOG_LEVEL=debug shows more."
        )
