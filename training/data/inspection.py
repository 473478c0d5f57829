"""Opens each file once, to learn whether it is a photo and which others are copies of it."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
lazy from scipy.fft import dctn
lazy from scipy.sparse import coo_array, csgraph
lazy from scipy.spatial import KDTree

from core.errors import BadImageError, ImageFault
from core.images import MAX_BYTES, decode
from core.machine import core_count
from training.cache import open_cache
from training.progress import track

SKETCH_SIDE = 8
# Re-saving or resizing moves a standardised sketch, whose length is 8, by less than this.
COPY_DISTANCE = 0.4


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    sketch: bytes
    """The photo in a few grey pixels, which re-saving and resizing hardly change."""

    def pack(self) -> bytes:
        return self.digest.encode() + b" " + self.sketch

    @classmethod
    def unpack(cls, packed: bytes) -> Fingerprint:
        digest, _, sketch = packed.partition(b" ")
        return cls(digest.decode(), sketch)


def inspect(paths: Sequence[Path], cache_dir: Path) -> list[Fingerprint | str]:
    """Each file's fingerprint, or why it is no photo. An unchanged photo is not opened again."""
    keys = [_identity(path).hex() for path in paths]
    with open_cache(cache_dir / "photos-2.sqlite") as cache:
        results: dict[str, Fingerprint | str] = {
            key: Fingerprint.unpack(packed) for key, packed in cache.read(keys).items()
        }
        new = {key: path for key, path in zip(keys, paths, strict=True) if key not in results}
        pool = ThreadPoolExecutor(core_count())
        try:
            found = track(pool.map(_fingerprint, new.values()), "Checking photos", len(new))
            results.update(zip(new, found, strict=True))
        finally:  # what an interrupted run has checked is kept too
            pool.shutdown(cancel_futures=True)
            cache.write({k: f.pack() for k in new if isinstance(f := results.get(k), Fingerprint)})
    return [results[key] for key in keys]


def find_copies(fingerprints: Sequence[Fingerprint]) -> list[int]:
    """A number for each photo, which copies of one picture share even if re-saved or resized."""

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
    except OSError, ValueError:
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
