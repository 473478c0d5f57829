"""The weights that a classic recipe starts from."""

from collections.abc import Iterable

import torch
from safetensors.torch import load_file
from torch import nn

from core.settings import Settings
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import weight_files
from training.classic.loaders import Example


def initialise_convolutions(layers: nn.Module) -> None:
    """He's initialisation. torch's own shrinks the signal at each ReLU, which wastes epochs."""
    for layer in layers.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")


@torch.no_grad()
def start_from_imagenet(
    layer: nn.Module, backbone: Backbone, settings: Settings, features: Iterable[Example]
) -> None:
    """Starts each breed's row as a blend of the ImageNet classes that its photos are taken for.

    ImageNet's own layer has learnt 118 breeds from far more photos than a new one will see.
    """
    tensors = load_file(weight_files(backbone, settings)[-1])
    name = "fc" if "fc.weight" in tensors else "classifier"
    weight, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
    totals = torch.zeros(())
    for inputs, right in features:
        classes = nn.functional.linear(inputs.cpu(), weight, bias).softmax(1)
        totals = totals + right.cpu().float().T @ classes
    blends = nn.functional.normalize(totals, p=1)
    layer.load_state_dict({"weight": blends @ weight, "bias": blends @ bias})
