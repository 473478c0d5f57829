"""Feeds the training loop, with a plain torch Dataset and DataLoader."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import psutil
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision.transforms import v2

from core.machine import core_count
from inference.classic.architectures import centre_crop
from inference.model_files.folder import Label, Preprocessing
from training.data.photo_sets import Photo
from training.progress import track

Transform = Callable[[Image.Image], Image.Image]
Trunk = Callable[[Tensor], Tensor]
"""From a batch of pixels to the input of the trained layers."""
Example = tuple[Tensor, Tensor]
"""An input and a mask of its right breeds, or a batch of each."""

CACHE_SHARE_OF_FREE_MEMORY = 0.25
MOST_WORKERS = 8


def _cache_bytes() -> float:
    return CACHE_SHARE_OF_FREE_MEMORY * psutil.virtual_memory().available


class DogPhotos(Dataset[Example]):
    """Gives bytes in height, width, channel order. With no `augmentation`, the centre crop."""

    def __init__(
        self,
        photos: Sequence[Photo],
        labels: Sequence[Label],
        preprocessing: Preprocessing,
        augmentation: Transform | None,
    ) -> None:
        self._photos, self._preprocessing = photos, preprocessing
        self.augmentation = augmentation
        self.right = torch.tensor([[x.id in photo.breeds for x in labels] for photo in photos])
        # Decoding costs as much as a small network does.
        self._decoded: dict[int, Image.Image] = {}
        self.cache_bytes = _cache_bytes()

    def __len__(self) -> int:
        return len(self._photos)

    def __getitem__(self, index: int) -> Example:
        image = self._decoded.get(index) or self._decode(index)
        view = self.augmentation(image) if self.augmentation else image
        return torch.from_numpy(np.array(view)), self.right[index]

    def _decode(self, index: int) -> Image.Image:
        photo, sizes = self._photos[index], self._preprocessing
        if self.augmentation:
            image = shrunk(photo, sizes.resize)
        else:
            image = Image.fromarray(centre_crop(photo.open(sizes.resize), sizes))
        self.cache_bytes -= 4 * image.width * image.height
        if self.cache_bytes > 0:
            self._decoded[index] = image
        return image


def shrunk(photo: Photo, short_side: int) -> Image.Image:
    """The photo with a short side of at most this. A rotation does not smooth what it shrinks."""
    image = photo.open(short_side)
    return v2.Resize(short_side)(image) if min(image.size) > short_side else image


def worker_count(device: torch.device) -> int:
    """On a CPU the network needs every core itself."""
    return min(core_count() - 1, MOST_WORKERS) if device.type == "cuda" else 0


class Batches:
    """The trunk's outputs. Order and augmentation follow from torch's seed as an epoch starts."""

    def __init__(
        self,
        photos: DogPhotos,
        trunk: Trunk,
        device: torch.device,
        size: int,
        *,
        shuffle: bool,
    ) -> None:
        self.right = photos.right
        self._photos, self._trunk, self._device = photos, trunk, device
        self._size, self._shuffle = size, shuffle
        self._workers = worker_count(device)
        if self._workers:
            photos.cache_bytes = 0  # a worker's cache would end with its epoch
        self._loader = self._loader_of(photos, self._workers)

    def _loader_of(self, examples: Dataset[Any], workers: int) -> DataLoader[Example]:
        # Batch normalisation cannot learn from a last batch of one photo.
        drop_last = self._shuffle and len(self.right) % self._size == 1
        return DataLoader(
            examples, self._size, self._shuffle, num_workers=workers, drop_last=drop_last
        )

    def run_trunk_once(self) -> None:
        """With no augmentation each epoch has the same inputs, so they are kept if they fit."""
        first = self._trunk(self._photos[0][0][None])
        if self._photos.augmentation or first.nbytes * len(self.right) > _cache_bytes():
            return
        self._photos.cache_bytes = 0
        outputs = torch.empty(len(self.right), *first.shape[1:])
        in_order = DataLoader(self._photos, self._size, num_workers=self._workers)
        batches = track(in_order, "The frozen layers", len(in_order))
        for rows, (pixels, _) in zip(outputs.split(self._size), batches, strict=True):
            rows.copy_(self._trunk(pixels))
        self._loader = self._loader_of(TensorDataset(outputs, self.right), 0)
        self._trunk = lambda inputs: inputs.to(self._device)

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Example]:
        for inputs, right in self._loader:
            yield self._trunk(inputs), right.to(self._device)
