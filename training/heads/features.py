"""Backbone outputs for training, computed on the serving path and cached by content."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from core.settings import Settings
from inference.arrays import Floats
from inference.model_files.backbones import Backbone
from inference.runtimes import Runtime, load_runtime
from inference.threads import parallel_map
from training.cache import open_cache
from training.heads.cache_keys import network_key
from training.progress import track

CHUNK = 64


@dataclass(frozen=True)
class View:
    """A picture made from training photos. Equal keys mean equal pictures."""

    key: str
    draw: Callable[[], Image.Image]
    is_backdrop: bool = False
    """Whether it is a corner of a dog's photo, which should show no dog."""


def cached(
    source: str,
    keys: Sequence[str],
    compute: Callable[[Sequence[int]], Floats],
    description: str,
    settings: Settings,
) -> Floats:
    """A flat row for each key. Each chunk is saved, so an interrupted run resumes."""
    path = settings.cache_dir / "features" / hashlib.sha256(source.encode()).hexdigest()
    with open_cache(path) as cache:
        rows = cache.read(keys)
        missing = [index for index, key in enumerate(keys) if key not in rows]
        for start in track(range(0, len(missing), CHUNK), description):
            chunk = missing[start : start + CHUNK]
            new = {keys[i]: row.tobytes() for i, row in zip(chunk, compute(chunk), strict=True)}
            cache.write(new)
            rows |= new
    return np.stack([np.frombuffer(rows[key], np.float32) for key in keys])


class Features:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runtimes: dict[Backbone, Runtime] = {}

    def __call__(self, backbone: Backbone, views: Sequence[View]) -> Floats:
        def compute(indexes: Sequence[int]) -> Floats:
            if backbone not in self._runtimes:
                self._runtimes[backbone] = load_runtime(backbone, self._settings)
            pictures = parallel_map(lambda i: backbone.pixels(views[i].draw()), indexes)
            return self._runtimes[backbone](pictures)

        source = network_key(backbone, self._settings)
        return cached(source, [view.key for view in views], compute, backbone.id, self._settings)
