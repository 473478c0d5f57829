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
from functools import cache, partial
from pathlib import Path

from core.errors import SetupError, TransientError
from core.extras import require_torch
from core.machine import GB, check_writable, free_bytes, write_error
from core.settings import Settings
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import config_file, weights_checksum
from inference.runtimes.compile import Options, Request
from inference.runtimes.openvino_quiet import core, import_openvino
from inference.runtimes.template import SHIPPED_TEMPLATES, template_name

log = logging.getLogger(__name__)

_SOURCES = ("int8.py", "int8_layers.py", "modules.py")
_LARGEST_GRAPH_BYTES = 0.4 * GB


def uses_int8() -> bool:
    """The 8-bit graphs are exact on any x86. Arm's 8-bit kernels differ, so it gets fp32."""
    return platform.machine().lower() in ("x86_64", "amd64")


@cache
def processor() -> tuple[str, list[str]]:
    """Its name, and the number formats that it has instructions for."""
    ask = core().get_property
    return ask("CPU", "FULL_DEVICE_NAME"), ask("CPU", "OPTIMIZATION_CAPABILITIES")


def _checksum_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc32")


def _crc32(path: Path) -> bytes:
    crc = 0
    with path.open("rb") as file:
        for piece in iter(partial(file.read, 2**20), b""):
            crc = zlib.crc32(piece, crc)
    return b"%08x" % crc


def _has_its_checksum(path: Path) -> bool:
    with suppress(OSError):
        return _checksum_path(path).read_bytes() == _crc32(path)
    return False


def is_intact(path: Path) -> bool:
    """Whether the file is there, and as it was when it was written."""
    intact = _has_its_checksum(path)
    if not intact and path.exists():
        log.warning("%s is damaged, and will be made again", path)
    return intact


class GraphCache:
    """One backbone's graph, compiled for each processor that has used it."""

    def __init__(self, backbone: Backbone, settings: Settings) -> None:
        self._backbone = backbone
        self._settings = settings
        self._int8 = uses_int8()
        self._shipped = SHIPPED_TEMPLATES / template_name(backbone, settings, int8=self._int8)
        digest = hashlib.sha256(self._shipped.name.encode())
        digest.update(
            f"{weights_checksum(backbone, settings)} {import_openvino().__version__}".encode()
        )
        shipped = [self._shipped] if self._shipped.is_file() else []
        for source in *map(Path(__file__).with_name, _SOURCES), *shipped:
            digest.update(source.read_bytes())
        self._root = settings.cache_dir / "compiled"
        self.folder = self._root / f"{backbone.id}-{digest.hexdigest()[:16]}"
        """Its name covers everything that the graph is made from."""

    def path(self, options: Options) -> Path:
        target = hashlib.sha256(f"{processor()} {options}".encode()).hexdigest()[:16]
        return self.folder / f"{target}.blob"

    def compiled(self, options: Options) -> Path:
        """The compiled graph's file, which is made first if it is missing or damaged."""
        path = self.path(options)
        if not is_intact(path):
            with self._writing():
                if not _has_its_checksum(path):  # another worker may have been quicker
                    self._prune()
                    self._compile(options, path)
        return path

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """One writer at a time: workers that start together would each spend memory on a graph."""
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
            if path == self.folder:
                continue
            if path.is_dir() and path.name.rpartition("-")[0] in (self._backbone.id, ""):
                shutil.rmtree(path)
            elif path.suffix in (".xml", ".bin", ".blob"):
                path.unlink()

    def _compile(self, options: Options, target: Path) -> None:
        """Compiles in a process of its own, so that its memory does not stay with ours."""
        backbone, settings = self._backbone, self._settings
        exported = self.folder / "template.zip"
        if not self._shipped.is_file():
            require_torch(f"The backbone {backbone.id} is not one of ours, and compiling it")
            config_file(backbone, settings)  # downloaded here, where a failure can be told apart
        self.folder.mkdir(exist_ok=True)
        exported.unlink(missing_ok=True)
        request = Request(
            backbone=backbone,
            folder=backbone.folder,
            backbones_dir=settings.backbones_dir,
            cache_dir=settings.cache_dir,
            int8=self._int8,
            template=self._shipped if self._shipped.is_file() else exported,
            options=options,
            target=target.with_suffix(".partial"),
        )
        done = subprocess.run(
            [sys.executable, "-P", "-m", "inference.runtimes.compile"],
            input=request.model_dump_json(),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise self._failure(done)
        _checksum_path(target).write_bytes(_crc32(request.target))
        request.target.replace(target)  # a worker that has the old file mapped keeps it

    def _failure(self, done: subprocess.CompletedProcess[str]) -> SetupError:
        log.debug("The compilation's output:\n%s", done.stderr)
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
            f"{failure} ({cause}). Install the versions in constraints.txt. "
            "DOGBOT_LOG_LEVEL=debug shows more."
        )
