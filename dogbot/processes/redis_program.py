"""Finds a Redis server program, or installs one into the user's cache."""

import asyncio
import logging
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

lazy from rattler import Gateway, VirtualPackage, install, solve

from core.errors import TransientError
from core.machine import check_writable

log = logging.getLogger(__name__)

OLDEST_MAJOR_VERSION = 7


def _is_usable(program: Path) -> bool:
    try:
        banner = subprocess.run([program, "--version"], capture_output=True, check=False).stdout
    except OSError:
        return False
    version = re.search(rb"v=(\d+)\.", banner)
    return version is not None and int(version[1]) >= OLDEST_MAJOR_VERSION


def _cached(cache_dir: Path) -> Path:
    return cache_dir / "valkey" / "bin" / "valkey-server"


def find_redis(cache_dir: Path) -> Path | None:
    # Our own copy comes first: it wrote the data, which a newly installed Redis may not read.
    candidates = [_cached(cache_dir), *map(shutil.which, ("redis-server", "valkey-server"))]
    return next((Path(path) for path in candidates if path and _is_usable(Path(path))), None)


async def _install(prefix: Path, downloads: Path) -> None:
    packages = await solve(
        ["conda-forge"],
        ["valkey-server"],
        gateway=Gateway(cache_dir=downloads / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(packages, prefix, cache_dir=downloads / "packages", show_progress=False)


def find_or_install_redis(cache_dir: Path) -> Path:
    if program := find_redis(cache_dir):
        return program
    check_writable(cache_dir, "DOGBOT_CACHE_DIR")
    log.info("No Redis 7 or newer is installed. Getting Valkey from conda-forge, once")
    try:
        cache_dir.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_dir) as scratch, ThreadPoolExecutor() as thread:
            # Installed aside and renamed, so that an interrupted install leaves nothing half done.
            prefix = Path(scratch, "valkey")
            thread.submit(asyncio.run, _install(prefix, Path(scratch))).result()
            if not _is_usable(_cached(cache_dir)):
                shutil.rmtree(cache_dir / "valkey", ignore_errors=True)
                prefix.rename(cache_dir / "valkey")
    except Exception as error:  # rattler's errors share no base class
        raise TransientError(
            f"Could not install Valkey from conda-forge into {cache_dir} ({type(error).__name__}). "
            "Check the network, install Redis 7 or newer yourself, or set DOGBOT_REDIS_URL."
        ) from error
    return _cached(cache_dir)
