"""Feeds the training loop: decodes each photo once where memory allows, and works ahead."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import psutil
from numpy.typing import NDArray
from PIL import Image

from core.machine import core_count
from inference.arrays import Pixels
from inference.classic.architectures import centre_crop
from inference.model_files.folder import Preprocessing
from training.classic.augmentation import Augmentation
from training.data.photo_sets import Photo

Indices = NDArray[np.int64]

CACHE_SHARE_OF_FREE_MEMORY = 0.25
THREADS = min(core_count(), 16)


class Batches:
    def __init__(
        self,
        photos: Sequence[Photo],
        preprocessing: Preprocessing,
        augmentation: Augmentation | None,
        size: int,
    ) -> None:
        self._photos, self._size = photos, size
        self._preprocessing, self._augmentation = preprocessing, augmentation
        self._cache: dict[int, Pixels] = {}
        self._cache_bytes_left = psutil.virtual_memory().available * CACHE_SHARE_OF_FREE_MEMORY

    def __len__(self) -> int:
        return -(-len(self._photos) // self._size)

    def epoch(self, rng: np.random.Generator) -> Iterator[tuple[Indices, Pixels]]:
        """Shuffled photos' positions with their pixels. The result depends on `random` alone."""
        batches = np.array_split(rng.permutation(len(self._photos)), len(self))
        ahead: deque[Future[tuple[Indices, Pixels]]] = deque()
        with ThreadPoolExecutor(THREADS) as pool:
            for batch, own_random in zip(batches, rng.spawn(len(batches)), strict=True):
                ahead.append(pool.submit(self._load, batch, own_random))
                if len(ahead) > THREADS:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def _load(self, batch: Indices, rng: np.random.Generator) -> tuple[Indices, Pixels]:
        views = [self._pixels(index) for index in batch.tolist()]
        if self._augmentation:
            views = [self._augmentation.view(v, self._preprocessing.crop, rng) for v in views]
        return batch, np.stack(views)

    def _pixels(self, index: int) -> Pixels:
        if index in self._cache:
            return self._cache[index]
        resize = self._preprocessing.resize
        image = self._photos[index].open(resize)
        pixels = (
            shrink(image, resize) if self._augmentation else centre_crop(image, self._preprocessing)
        )
        if self._cache_bytes_left > pixels.nbytes:
            self._cache_bytes_left -= pixels.nbytes
            self._cache[index] = pixels
        return pixels


def shrink(image: Image.Image, short_side: int) -> Pixels:
    """A warp does not smooth, so it must start near the scale at which it ends."""
    scale = min(1, short_side / min(image.size))
    size = (round(image.width * scale), round(image.height * scale))
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR))
