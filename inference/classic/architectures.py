"""The classic recipes' breed classifiers, as training builds them and as the worker runs them."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from PIL import Image
from torch import nn

from core.errors import SetupError
from core.settings import Settings
from inference.arrays import Floats, Pixels
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import DENSENET
from inference.model_files.checkpoints import downloads_of, verify
from inference.model_files.folder import ModelFolder, Network, Preprocessing, Tensors
from inference.runtimes import choose_engine
from inference.runtimes.modules import Normalise, build

THREE_CONVOLUTIONS = "three-convolutions"
FOUR_BLOCKS = "four-blocks"  # no recipe trains it now, but released folders have it
FOUR_BLOCKS_POOLED = "four-blocks-pooled"
DENSENET_LINEAR = "densenet121-linear"
DENSENET_LAST_BLOCK = "densenet121-last-block"
LINEAR = "linear"
LAST_BLOCK = "last-block"


@dataclass(frozen=True)
class Classifier:
    """`trained(frozen(pixels))` gives a score for each breed. A model folder stores `trained`."""

    frozen: nn.Sequential
    trained: nn.Sequential
    backbones: tuple[Backbone, ...] = ()

    def tensors(self) -> Tensors:
        return {name: t.numpy(force=True).copy() for name, t in self.trained.state_dict().items()}

    def to(self, device: torch.device) -> Classifier:
        for part in self.frozen, self.trained:
            part.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return self


def _named(**layers: nn.Module) -> nn.Sequential:
    """Layers in order, under names that model folders store and that so never change."""
    return nn.Sequential(OrderedDict(layers))


def _dense_layers(breeds: int, dropout: float) -> dict[str, nn.Module]:
    return {
        "flatten": nn.Flatten(),
        "hidden": nn.Sequential(nn.Dropout(dropout), nn.Linear(128 * 7 * 7, 500), nn.ReLU()),
        "dropout": nn.Dropout(dropout),
        "classifier": nn.Linear(500, breeds),
    }


def _three_convolutions(breeds: int) -> nn.Sequential:
    def block(inputs: int, outputs: int, stride: int) -> nn.Module:
        # Pooling commutes with ReLU, and first leaves it a quarter of the work.
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.MaxPool2d(2), nn.ReLU())

    blocks = nn.Sequential(block(3, 32, 2), block(32, 64, 2), block(64, 128, 1))
    return _named(blocks=blocks, **_dense_layers(breeds, 0.3))


def _blocks() -> nn.Sequential:
    def block(inputs: int, outputs: int) -> nn.Module:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return nn.Sequential(convolution, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU())

    return nn.Sequential(block(3, 16), block(16, 32), block(32, 64), block(64, 128))


def _four_blocks(breeds: int) -> nn.Sequential:
    return _named(blocks=_blocks(), **_dense_layers(breeds, 0.4))


def _four_blocks_pooled(breeds: int) -> nn.Sequential:
    """Averages over the picture, so that a dog need not be learnt anew at each place in it."""
    return _named(
        blocks=_blocks(),
        pool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        hidden=nn.Sequential(nn.Linear(128, 500, bias=False), nn.BatchNorm1d(500), nn.ReLU()),
        dropout=nn.Dropout(0.4),
        classifier=nn.Linear(500, breeds),
    )


def pretrained(backbone: Backbone, settings: Settings) -> nn.Module:
    """A timm network, from normalised images to pooled features."""
    return build(backbone, settings).get_submodule("1")


def _new_layer(network: nn.Module, breeds: int) -> nn.Linear:
    return nn.Linear(cast("int", network.head_hidden_size), breeds)


def _linear(network: nn.Module, breeds: int) -> tuple[nn.Sequential, nn.Sequential]:
    return nn.Sequential(network), _named(classifier=_new_layer(network, breeds))


def _densenet_last_block(network: nn.Module, breeds: int) -> tuple[nn.Sequential, nn.Sequential]:
    *early, block, norm = network.get_submodule("features").children()
    pool = network.get_submodule("global_pool")
    head = _named(block=block, norm=norm, pool=pool, classifier=_new_layer(network, breeds))
    return nn.Sequential(*early), head


def _last_block(network: nn.Module, breeds: int) -> tuple[nn.Sequential, nn.Sequential]:
    """For ResNet, EfficientNet and MobileNet, whose layers run in the order listed."""
    layers: list[nn.Module] = []
    for name, child in network.named_children():
        layers += child.children() if name == "blocks" else [child]
        if name in ("blocks", "layer4"):
            last = len(layers) - 1
    head = _named(block=nn.Sequential(*layers[last:]), classifier=_new_layer(network, breeds))
    return nn.Sequential(*layers[:last]), head


FROM_SCRATCH = {
    THREE_CONVOLUTIONS: _three_convolutions,
    FOUR_BLOCKS: _four_blocks,
    FOUR_BLOCKS_POOLED: _four_blocks_pooled,
}
ON_A_BACKBONE = {
    DENSENET_LINEAR: _linear,
    DENSENET_LAST_BLOCK: _densenet_last_block,
    LINEAR: _linear,
    LAST_BLOCK: _last_block,
}


def build_classifier(network: Network, breeds: int, settings: Settings) -> Classifier:
    if network.architecture in FROM_SCRATCH:
        classifier = Classifier(nn.Sequential(), FROM_SCRATCH[network.architecture](breeds))
    else:
        backbone = network.backbone or DENSENET
        split = ON_A_BACKBONE[network.architecture]
        frozen, trained = split(pretrained(backbone, settings), breeds)
        classifier = Classifier(frozen, trained.requires_grad_(True), (backbone,))
    preprocessing = network.preprocessing
    classifier.frozen.insert(0, Normalise(preprocessing.mean, preprocessing.std)).eval()
    return classifier


def centre_crop(image: Image.Image, preprocessing: Preprocessing) -> Pixels:
    """Resizes and crops in one step, so that a long strip is never enlarged whole."""
    side = min(image.size) * preprocessing.crop / preprocessing.resize
    left, top = (image.width - side) / 2, (image.height - side) / 2
    size, box = (preprocessing.crop,) * 2, (left, top, left + side, top + side)
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR, box))


def torch_device(settings: Settings) -> torch.device:
    return torch.device("cuda" if choose_engine(settings).is_cuda else "cpu")


class BreedNetwork:
    """A model folder's `network`, as the cascade's `BreedScorer`."""

    def __init__(self, model: ModelFolder, settings: Settings) -> None:
        manifest, network = model.manifest, model.manifest.network
        if network is None or network.architecture not in {*FROM_SCRATCH, *ON_A_BACKBONE}:
            raise SetupError(f"The model {model.id} has no network that we know. Upgrade dogbot.")
        self.min_side = network.preprocessing.resize
        self._preprocessing = network.preprocessing
        self._device = torch_device(settings)
        classifier = build_classifier(network, len(manifest.breeds), settings)
        verify(downloads_of(classifier.backbones), manifest.backbones, settings)
        stored = {name: torch.tensor(array) for name, array in model.part("network").items()}
        try:
            classifier.trained.load_state_dict(stored)
        except RuntimeError as error:
            raise SetupError(
                f"The weights of {model.id} do not fit the breeds and network in its model.json. "
                "Undo any edit to it, or train it again."
            ) from error
        classifier.to(self._device)
        self._module = nn.Sequential(classifier.frozen, classifier.trained).eval()

    @torch.inference_mode()
    def log_probabilities(self, images: Sequence[Image.Image]) -> Floats:
        pixels = np.stack([centre_crop(image, self._preprocessing) for image in images])
        scores = self._module(torch.from_numpy(pixels).to(self._device))
        result: Floats = scores.log_softmax(dim=1).numpy(force=True)
        return result
