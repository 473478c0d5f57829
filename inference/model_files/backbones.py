"""The pretrained networks, and how a picture is cut to fit each."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Backbone:
    network: str
    name: str
    """Of its checkpoint on Hugging Face."""
    side: int
    cropping: float
    """How a picture is made square: 0 squeezes it, 1 crops its long side."""

    @property
    def id(self) -> str:
        """Model folders store this, so what it stands for must never change."""
        return f"{self.network}-{self.side}"

    @property
    def is_light(self) -> bool:
        """Whether its layers are too small to share out well among cores."""
        return self.network in ("densenet", "mobilenet")

    def pixels(self, image: Image.Image) -> Pixels:
        width, height = image.size
        kept = (min(image.size) / max(image.size)) ** self.cropping
        margin_x = width * (1 - kept) / 2 if width > height else 0
        margin_y = height * (1 - kept) / 2 if height > width else 0
        box = (margin_x, margin_y, width - margin_x, height - margin_y)
        return np.asarray(image.resize((self.side, self.side), Image.Resampling.BICUBIC, box))


# These two were trained on crops, but a full crop beheads a standing dog: go half way.
DENSENET = Backbone("densenet", "timm/densenet121.ra_in1k", side=224, cropping=0.5)
MOBILENET = Backbone("mobilenet", "timm/mobilenetv3_large_100.ra_in1k", side=224, cropping=0.5)
DENSENET_SMALL = replace(DENSENET, side=160)
SIGLIP = Backbone("siglip", "google/siglip2-base-patch16-224", side=224, cropping=0)
# A look-alike needs no fine detail, and a third of the patches takes a third of the time.
SIGLIP_SMALL = replace(SIGLIP, side=128, cropping=0.5)
DETR = Backbone("detr", "facebook/detr-resnet-50", side=512, cropping=0)

BY_ID = {b.id: b for b in (DENSENET, DENSENET_SMALL, MOBILENET, SIGLIP, SIGLIP_SMALL, DETR)}
