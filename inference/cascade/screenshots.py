"""Finds the photo inside a phone's screenshot."""

import cv2
import numpy as np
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


def photo_area(image: Image.Image) -> Box:
    """The part that is not an app's background or text; all of an ordinary photo."""
    if not PHONE_SCREEN <= max(image.size) / min(image.size) < 20:
        return WHOLE_PHOTO
    scale = SEARCH_WIDTH / min(image.size)
    size = (round(image.width * scale), round(image.height * scale))
    pixels = np.asarray(image.resize(size, Image.Resampling.NEAREST)).astype(np.int32)

    colours, counts = np.unique(pixels @ np.array([1 << 16, 1 << 8, 1]), return_counts=True)
    painted = np.zeros(pixels.shape[:2], bool)
    for colour in colours[counts >= PAINT_SHARE * painted.size]:
        paint = np.array([colour >> 16, colour >> 8 & 255, colour & 255])
        painted |= np.abs(pixels - paint).max(-1) <= PAINT_TOLERANCE
    if painted.mean() < PAINTED_SCREEN:
        return WHOLE_PHOTO

    block = np.ones((TEXT_HEIGHT, TEXT_HEIGHT), np.uint8)
    solid = cv2.morphologyEx((~painted).astype(np.uint8), cv2.MORPH_OPEN, block)
    pieces = cv2.connectedComponentsWithStats(solid)[2][1:]  # left, top, width, height, area
    if not len(pieces) or pieces[:, 4].max() < SMALLEST_PHOTO * painted.size:
        return WHOLE_PHOTO
    # Pieces of like size stay together, such as two dogs before a white wall.
    pieces = pieces[pieces[:, 4] >= pieces[:, 4].max() / 2]
    left, top = (pieces[:, :2].min(0) / size).tolist()
    right, bottom = ((pieces[:, :2] + pieces[:, 2:4]).max(0) / size).tolist()
    return left, top, right, bottom
