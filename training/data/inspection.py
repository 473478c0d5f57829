"""Opens each file once, to learn whether it is a photo and which others are copies of it."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from core.errors import BadImageError, ImageFault
from core.images import MAX_BYTES, decode
from core.machine import check_writable, core_count
from training.progress import track

SKETCH_SIDE = 8
# Re-saving or resizing moves a standardised sketch, whose length is 8, by less than this.
COPY_DISTANCE = 0.4


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    sketch: bytes
    """The photo in a few grey pixels, which re-saving and resizing hardly change."""


def inspect(paths: Sequence[Path], cache_dir: Path) -> list[Fingerprint | str]:
    """Each file's fingerprint, or why it is no photo. An unchanged photo is not opened again."""
    check_writable(cache_dir, "DOGBOT_CACHE_DIR")
    cache_dir.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache_dir / "photos-1.sqlite", timeout=60)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS photos (identity PRIMARY KEY, digest, sketch)")
        identities = [_identity(path) for path in paths]
        results: dict[bytes, Fingerprint | str] = {}
        for identity in identities:
            query = "SELECT digest, sketch FROM photos WHERE identity = ?"
            if known := cache.execute(query, (identity,)).fetchone():
                results[identity] = Fingerprint(*known)

        new = {i: path for i, path in zip(identities, paths, strict=True) if i not in results}
        pool = ThreadPoolExecutor(core_count())
        try:
            found = track(pool.map(_fingerprint, new.values()), "Checking photos", len(new))
            results.update(zip(new, found, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
            with cache:
                cache.executemany(
                    "INSERT OR REPLACE INTO photos VALUES (?, ?, ?)",
                    [
                        (identity, result.digest, result.sketch)
                        for identity in new
                        if isinstance(result := results.get(identity), Fingerprint)
                    ],
                )
    return [results[identity] for identity in identities]


def find_copies(fingerprints: Sequence[Fingerprint]) -> list[int]:
    """A number for each photo, which copies of one picture share even if re-saved or resized."""
    from scipy.fft import dctn
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    pixels = np.frombuffer(b"".join(f.sketch for f in fingerprints), np.float32)
    sketches, which = np.unique(pixels.reshape(len(fingerprints), -1), axis=0, return_inverse=True)
    mean = sketches.mean(axis=1, keepdims=True)
    shape = (sketches - mean) / (sketches.std(axis=1, keepdims=True) + 1e-3)
    # The cosine transform keeps distances and gathers them in a few axes, which a tree needs.
    waves = dctn(shape.reshape(-1, SKETCH_SIDE, SKETCH_SIDE), axes=(1, 2), norm="ortho")
    # The mean tells blank pictures apart, which have no shape.
    tree = KDTree(np.hstack([waves.reshape(shape.shape), mean / 8]))
    pairs = tree.query_pairs(COPY_DISTANCE, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(sketches), len(sketches)))
    return list(csgraph.connected_components(links, directed=False)[1][which].tolist())


def _identity(path: Path) -> bytes:
    name = os.fsencode(path.absolute())
    try:
        stat = path.stat()
    except (OSError, ValueError):
        return name
    return b"%b %d %d %d" % (name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def _fingerprint(path: Path) -> Fingerprint | str:
    try:
        if not path.is_file():
            return "no such file"
        if path.stat().st_size > MAX_BYTES:
            return ImageFault.TOO_MANY_BYTES.value
        content = path.read_bytes()
        grey = decode(content, 16 * SKETCH_SIDE).convert("F")
    except OSError as error:
        return error.strerror or "unreadable"
    except BadImageError as error:
        return error.fault.value
    sketch = grey.resize((SKETCH_SIDE, SKETCH_SIDE), Image.Resampling.BILINEAR)
    return Fingerprint(hashlib.sha256(content).hexdigest(), sketch.tobytes())
