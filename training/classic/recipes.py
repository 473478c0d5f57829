"""The classic recipes, as data. docs/training.md says which choices are published ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from torch import nn, optim

from inference.classic import architectures
from inference.model_files.catalogue import IMAGENET_MEAN, IMAGENET_STD
from inference.model_files.folder import Network, Preprocessing
from training.classic.augmentation import Augmentation


@dataclass(frozen=True)
class Recipe:
    name: str
    network: Network
    optimiser: Callable[[Iterable[nn.Parameter]], optim.Optimizer]
    epochs: int
    augmentation: Augmentation | None
    batch_size: int = 32
    after: Recipe | None = None
    """The recipe whose result this one starts from."""


def _network(architecture: str, resize: int, crop: int) -> Network:
    preprocessing = Preprocessing(resize=resize, crop=crop, mean=IMAGENET_MEAN, std=IMAGENET_STD)
    return Network(architecture=architecture, preprocessing=preprocessing)


SCRATCH = Recipe(
    name="scratch",
    network=_network(architectures.THREE_CONVOLUTIONS, resize=255, crop=224),
    optimiser=partial(optim.SGD, lr=0.01, momentum=0.9, weight_decay=5e-4, fused=True),
    epochs=50,
    augmentation=Augmentation(rotation=10, smallest_crop=0.4, flip=True),
)
SCRATCH_AUGMENTED = Recipe(
    name="scratch-augmented",
    network=_network(architectures.FOUR_BLOCKS, resize=112, crop=112),
    optimiser=partial(optim.RMSprop, lr=3e-4, alpha=0.9),
    epochs=20,
    augmentation=Augmentation(rotation=25, zoom=(0.8, 1.2), shift=0.3),
)
TRANSFER = Recipe(
    name="transfer",
    network=_network(architectures.DENSENET_LINEAR, resize=255, crop=224),
    optimiser=partial(optim.Adam, lr=3e-3),
    epochs=3,
    augmentation=Augmentation(rotation=30, smallest_crop=0.08, flip=True),
)
FINETUNE = replace(
    TRANSFER,
    name="finetune",
    network=_network(architectures.DENSENET_LAST_BLOCK, resize=255, crop=224),
    optimiser=partial(optim.Adam, lr=5e-5),
    after=TRANSFER,
)

RECIPES = {recipe.name: recipe for recipe in (SCRATCH, SCRATCH_AUGMENTED, TRANSFER, FINETUNE)}
