"""Random views of a training photo. Each is one affine warp, however many changes it holds."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from inference.arrays import Pixels

STRETCH = 4 / 3


@dataclass(frozen=True)
class Augmentation:
    rotation: float = 0
    """The most degrees either way."""
    smallest_crop: float | None = None
    """For a random resized crop, the least share of the area; otherwise the centre square."""
    zoom: tuple[float, float] = (1, 1)
    shift: float = 0
    """The most that the view moves, as a share of its side."""
    flip: bool = False

    def view(self, pixels: Pixels, side: int, rng: np.random.Generator) -> Pixels:
        whole = np.array([pixels.shape[1], pixels.shape[0]], float)
        if self.smallest_crop is None:
            window, centre = np.full(2, whole.min()), whole / 2
        else:
            area = whole.prod() * rng.uniform(self.smallest_crop, 1)
            aspect = STRETCH ** rng.uniform(-1, 1)
            window = np.minimum(np.sqrt([area * aspect, area / aspect]), whole)
            centre = window / 2 + rng.random(2) * (whole - window)
        window *= rng.uniform(*self.zoom)
        centre += window * rng.uniform(-self.shift, self.shift, 2)

        step = window / side
        if self.flip and rng.random() < 0.5:
            step[0] = -step[0]
        angle = math.radians(rng.uniform(-self.rotation, self.rotation))
        cos, sin = math.cos(angle), math.sin(angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * step
        offset = centre - 0.5 - linear @ np.full(2, (side - 1) / 2)
        warped = cv2.warpAffine(
            pixels,
            np.column_stack([linear, offset]),
            (side, side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(warped, np.uint8)
