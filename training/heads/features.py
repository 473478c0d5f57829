"""Backbone outputs for training, computed on the serving path and cached by content."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from PIL import Image

from core.settings import Settings
from inference import threads
from inference.model_files.backbones import Backbone, Floats
from inference.model_files.checkpoints import checksum
from inference.runtimes import Runtime, load_runtime
from training.progress import track

CHUNK = 64


@dataclass(frozen=True)
class View:
    """A picture made from training photos. Equal keys mean equal pictures."""

    key: str
    draw: Callable[[], Image.Image]


def cached(
    source: str,
    keys: Sequence[str],
    compute: Callable[[Sequence[int]], Floats],
    description: str,
    settings: Settings,
) -> Floats:
    """A flat row for each key. Each chunk is saved, so an interrupted run resumes."""
    path = settings.cache_dir / "features" / hashlib.sha256(source.encode()).hexdigest()
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=60)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, row BLOB)")
        known = {key for (key,) in store.execute("SELECT key FROM rows")}
        missing = [index for index, key in enumerate(keys) if key not in known]
        for start in track(range(0, len(missing), CHUNK), description):
            chunk = missing[start : start + CHUNK]
            rows = [(keys[i], r.tobytes()) for i, r in zip(chunk, compute(chunk), strict=True)]
            with store:
                store.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?)", rows)
        query = "SELECT row FROM rows WHERE key = ?"
        return np.stack(
            [np.frombuffer(store.execute(query, [k]).fetchone()[0], np.float32) for k in keys]
        )


class Features:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runtimes: dict[Backbone, Runtime] = {}

    def __call__(self, backbone: Backbone, views: Sequence[View]) -> Floats:
        def compute(indexes: Sequence[int]) -> Floats:
            if backbone not in self._runtimes:
                self._runtimes[backbone] = load_runtime(backbone, self._settings)
            pictures = threads.parallel_map(lambda i: backbone.pixels(views[i].draw()), indexes)
            return self._runtimes[backbone](pictures)

        source = f"{backbone.id} {checksum(backbone.name, self._settings)}"
        return cached(source, [view.key for view in views], compute, backbone.id, self._settings)
