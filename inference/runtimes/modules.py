"""Each backbone as a plain torch module from a batch of pixels to one tensor."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
lazy import timm
lazy import transformers

from core.settings import Settings
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import config_file, weight_files


class Normalise(nn.Module):
    """Normalises bytes in height, width, channel order, so a device is sent a quarter as much."""

    mean: Tensor
    gain: Tensor

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(std).view(3, 1, 1)))

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) * self.gain


class Embedding(nn.Module):
    def __init__(self, tower: nn.Module) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, images: Tensor) -> Tensor:
        pooled: Tensor = self.tower(images, interpolate_pos_encoding=True).pooler_output
        return pooled


class BoxesAndClasses(nn.Module):
    """A row for each of DETR's queries: centre, width and height, then each class's probability."""

    def __init__(self, detr: nn.Module) -> None:
        super().__init__()
        self.detr = detr

    def forward(self, images: Tensor) -> Tensor:
        found = self.detr(images)
        return torch.cat([found.pred_boxes, found.logits.softmax(-1)], dim=-1)


def _tensors(files: Sequence[Path]) -> dict[str, Tensor]:
    return {name: tensor for path in files for name, tensor in load_file(path).items()}


def from_transformers(class_name: str, backbone: Backbone, settings: Settings) -> nn.Module:
    """A class of transformers, with its part of the backbone's checkpoint."""

    # It would list every tensor of the half of SigLIP that is not asked for.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model_class = getattr(transformers, class_name)
    config = model_class.config_class.from_pretrained(config_file(backbone, settings))
    tensors = _tensors(weight_files(backbone, settings))
    # A configuration could otherwise name an attention kernel, which transformers would download.
    module: nn.Module = model_class.from_pretrained(
        None, config=config, state_dict=tensors, attn_implementation="sdpa"
    )
    return module.eval()


def _timm(backbone: Backbone, settings: Settings) -> nn.Module:
    network: nn.Module = timm.create_model(backbone.architecture)
    network.load_state_dict(_tensors(weight_files(backbone, settings)))
    network.reset_classifier(0)  # type: ignore[operator]
    return network


def _siglip(backbone: Backbone, settings: Settings) -> nn.Module:
    return Embedding(from_transformers(backbone.architecture, backbone, settings))


def _detr(backbone: Backbone, settings: Settings) -> nn.Module:
    return BoxesAndClasses(from_transformers(backbone.architecture, backbone, settings))


_BUILDERS = {"timm": _timm, "siglip": _siglip, "detr": _detr}


def build(backbone: Backbone, settings: Settings) -> nn.Module:
    network = _BUILDERS[backbone.family](backbone, settings)
    module = nn.Sequential(Normalise(backbone.mean, backbone.std), network)
    return module.eval().requires_grad_(False)
