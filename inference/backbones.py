"""The pretrained networks, by role, and how a picture is cut to fit each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Backbone:
    role: str
    name: str
    side: int
    cropping: float
    """How a picture is made square: 0 squeezes it, 1 crops its long side."""

    def pixels(self, image: Image.Image) -> Pixels:
        width, height = image.size
        kept = (min(image.size) / max(image.size)) ** self.cropping
        margin_x = width * (1 - kept) / 2 if width > height else 0
        margin_y = height * (1 - kept) / 2 if height > width else 0
        box = (margin_x, margin_y, width - margin_x, height - margin_y)
        return np.asarray(image.resize((self.side, self.side), Image.Resampling.BICUBIC, box))


# DenseNet was trained on crops, but a full crop beheads a standing dog: go half way.
FIRST_PASS = Backbone("first_pass", "timm/densenet121.ra_in1k", side=224, cropping=0.5)
SECOND_OPINION = Backbone("second_opinion", "google/siglip2-base-patch16-224", side=224, cropping=0)
# A look-alike needs no fine detail, and a third of the patches takes a third of the time.
FACE = Backbone("face", SECOND_OPINION.name, side=128, cropping=0.5)
DETECTOR = Backbone("detector", "facebook/detr-resnet-50", side=512, cropping=0)

BY_ROLE = {backbone.role: backbone for backbone in (FIRST_PASS, SECOND_OPINION, FACE, DETECTOR)}
