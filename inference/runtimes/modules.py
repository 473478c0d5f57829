"""Each backbone as a plain torch module from a batch of pixels to one tensor."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from core.settings import Settings
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import fetch

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Normalise(nn.Module):
    """From bytes in height, width, channel order, so that a device is sent a quarter as much."""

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


class Detections(nn.Module):
    """A row for each of DETR's queries: centre, width and height, then each class's probability."""

    def __init__(self, detr: nn.Module) -> None:
        super().__init__()
        self.detr = detr

    def forward(self, images: Tensor) -> Tensor:
        found = self.detr(images)
        return torch.cat([found.pred_boxes, found.logits.softmax(-1)], dim=-1)


def pretrained(kind: str, name: str, settings: Settings) -> nn.Module:
    """The transformers class `kind` with the weights of `name`."""
    import transformers

    # It would list every tensor of the half of SigLIP that is not asked for.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    fetch(name, settings, "config.json")
    folder = fetch(name, settings).parent
    module: nn.Module = getattr(transformers, kind).from_pretrained(folder, use_safetensors=True)
    return module.eval()


def _imagenet(backbone: Backbone, settings: Settings) -> nn.Module:
    import timm

    network = timm.create_model(backbone.name.removeprefix("timm/"))
    network.load_state_dict(load_file(fetch(backbone.name, settings)))
    network.reset_classifier(0)
    return nn.Sequential(Normalise(IMAGENET_MEAN, IMAGENET_STD), network)


def _siglip(backbone: Backbone, settings: Settings) -> nn.Module:
    tower = pretrained("SiglipVisionModel", backbone.name, settings)
    return nn.Sequential(Normalise((0.5,) * 3, (0.5,) * 3), Embedding(tower))


def _detr(backbone: Backbone, settings: Settings) -> nn.Module:
    detr = pretrained("DetrForObjectDetection", backbone.name, settings)
    return nn.Sequential(Normalise(IMAGENET_MEAN, IMAGENET_STD), Detections(detr))


def build(backbone: Backbone, settings: Settings) -> nn.Module:
    builders = {"densenet": _imagenet, "mobilenet": _imagenet, "siglip": _siglip, "detr": _detr}
    return builders[backbone.network](backbone, settings).eval().requires_grad_(False)
