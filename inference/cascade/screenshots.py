"""Finds the photo inside a screenshot."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from core.verdict import WHOLE_PHOTO, Box

PHONE_SCREEN = 1.7  # long side over short; 16:9 is 1.78
SEARCH_WIDTH = 120
# An interface is painted in a few colours, each exactly flat over a good share of the screen.
PAINT_SHARE = 0.04
PAINTED_SCREEN = 0.25
PAINT_TOLERANCE = 3
TEXT_HEIGHT = 11
SMALLEST_PHOTO = 0.04
# A wide screen has a photo's own shape, so what it shows must be a rectangle, unlike a dog before
# a white wall.
RECTANGLE_MIN_FILL, RECTANGLE_MAX_AREA = 0.8, 0.7


def photo_area_on_phone(image: Image.Image) -> Box:
    """The part that is not an app's background or text; all of an ordinary photo."""
    if max(image.size) / min(image.size) < PHONE_SCREEN or not len(pieces := _pictures(image)):
        return WHOLE_PHOTO
    # Pieces of like size stay together, such as two dogs before a white wall.
    return _bounds(pieces[pieces[:, 4] >= pieces[:, 4].max() / 4])


def photo_area_on_wide_screen(image: Image.Image) -> Box:
    """The largest picture on a laptop's or a tablet's screen; all of an ordinary photo."""
    if not len(pieces := _pictures(image)):
        return WHOLE_PHOTO
    largest = pieces[pieces[:, 4].argmax()]
    bounded = largest[2] * largest[3]
    is_rectangle = largest[4] >= RECTANGLE_MIN_FILL * bounded and bounded <= RECTANGLE_MAX_AREA
    return _bounds(largest[None]) if is_rectangle else WHOLE_PHOTO


def _bounds(pieces: NDArray[np.float64]) -> Box:
    left, top = pieces[:, :2].min(0).tolist()
    right, bottom = (pieces[:, :2] + pieces[:, 2:4]).max(0).tolist()
    return left, top, min(right, 1), min(bottom, 1)


def _pictures(image: Image.Image) -> NDArray[np.float64]:
    """Left, top, width, height and area of each patch that is no paint or text, as fractions."""
    none = np.empty((0, 5))
    if max(image.size) / min(image.size) >= 20:
        return none
    scale = SEARCH_WIDTH / min(image.size)
    size = (round(image.width * scale), round(image.height * scale))
    pixels = np.asarray(image.resize(size, Image.Resampling.NEAREST).convert("RGBX"))

    painted = np.zeros(pixels.shape[:2], bool)
    colours, counts = np.unique(pixels.view(np.uint32), return_counts=True)
    for paint in colours[counts >= PAINT_SHARE * painted.size].view(np.uint8).reshape(-1, 4):
        painted |= np.abs(pixels - paint.astype(np.int16)).max(-1) <= PAINT_TOLERANCE
    if painted.mean() < PAINTED_SCREEN:
        return none

    block = np.ones((TEXT_HEIGHT, TEXT_HEIGHT), np.uint8)
    solid = cv2.morphologyEx((~painted).astype(np.uint8), cv2.MORPH_OPEN, block)
    pieces = cv2.connectedComponentsWithStats(solid)[2][1:] / np.array([*size, *size, painted.size])
    return pieces if pieces[:, 4].max(initial=0) >= SMALLEST_PHOTO else none
