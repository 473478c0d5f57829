"""The classic recipes, as data. docs/training.md says which choices are published ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from torch import optim
from torchvision.transforms import InterpolationMode, v2

from inference.classic import architectures
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import DENSENET, IMAGENET_MEAN, IMAGENET_STD
from inference.model_files.folder import Network, Preprocessing
from training.classic.loaders import Transform

BILINEAR = InterpolationMode.BILINEAR
GREY = tuple(round(255 * channel) for channel in IMAGENET_MEAN)
"""Fills what a turn or a shift leaves empty. Normalised, it is zero."""


@dataclass(frozen=True)
class Recipe:
    name: str
    network: Network
    optimiser: Callable[..., optim.Optimizer]
    learning_rate: float
    """At its peak. It rises to that in the first steps, and then falls to zero as a cosine."""
    epochs: int
    augmentation: Transform
    augments: bool = True
    batch_size: int = 32
    label_smoothing: float = 0
    largest_gradient: float | None = None
    """The norm at which gradients are clipped. Plain SGD with no normalisation can diverge."""
    after: Recipe | None = None
    """The recipe whose result this one starts from."""

    def on(self, backbone: Backbone) -> Recipe:
        """The same recipe on another pretrained network."""
        if backbone == DENSENET:
            return self
        architecture = architectures.LAST_BLOCK if self.after else architectures.LINEAR
        network = self.network.model_copy(
            update={"architecture": architecture, "backbone": backbone}
        )
        return replace(self, network=network, after=self.after and self.after.on(backbone))


def _network(architecture: str, resize: int, crop: int) -> Network:
    preprocessing = Preprocessing(resize=resize, crop=crop, mean=IMAGENET_MEAN, std=IMAGENET_STD)
    return Network(architecture=architecture, preprocessing=preprocessing)


SCRATCH = Recipe(
    name="scratch",
    network=_network(architectures.THREE_CONVOLUTIONS, resize=255, crop=224),
    optimiser=partial(optim.SGD, momentum=0.9, weight_decay=1e-3, fused=True),
    learning_rate=0.02,
    epochs=50,
    augmentation=v2.Compose(
        [
            v2.RandomRotation(10, fill=GREY),
            v2.RandomResizedCrop(224, scale=(0.4, 1)),
            v2.RandomHorizontalFlip(),
        ]
    ),
    label_smoothing=0.1,
    largest_gradient=3,
)
SCRATCH_AUGMENTED = Recipe(
    name="scratch-augmented",
    network=_network(architectures.FOUR_BLOCKS_POOLED, resize=112, crop=112),
    optimiser=partial(optim.RMSprop, alpha=0.9),
    learning_rate=2e-3,
    epochs=20,
    augmentation=v2.Compose(
        [
            v2.Resize(112),
            v2.RandomAffine(25, (0.3, 0.3), (0.8, 1.2), interpolation=BILINEAR, fill=GREY),
            v2.CenterCrop(112),
        ]
    ),
)
TRANSFER = Recipe(
    name="transfer",
    network=_network(architectures.DENSENET_LINEAR, resize=255, crop=224),
    optimiser=optim.Adam,
    learning_rate=1e-3,
    epochs=3,
    augmentation=v2.Compose(
        [v2.RandomRotation(30, fill=GREY), v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
    ),
    # A crop of as little as 8% often shows no breed, and a frozen network cannot adapt to that.
    augments=False,
)
FINETUNE = replace(
    TRANSFER,
    name="finetune",
    network=_network(architectures.DENSENET_LAST_BLOCK, resize=255, crop=224),
    learning_rate=5e-5,
    after=TRANSFER,
)

RECIPES = {recipe.name: recipe for recipe in (SCRATCH, SCRATCH_AUGMENTED, TRANSFER, FINETUNE)}
