"""Geometry of boxes, which are fractions of a picture."""

import math

from PIL import Image

from core.verdict import Box

# Wider than a camera's 16:9, as two photos side by side are.
WIDE_ASPECT = 1.8


def is_wide(image: Image.Image) -> bool:
    return image.width >= WIDE_ASPECT * image.height


def area(box: Box) -> float:
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def shared_area(a: Box, b: Box) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = shared_area(a, b)
    return shared / max(area(a) + area(b) - shared, 1e-12)


def within(outer: Box, inner: Box) -> Box:
    """`inner`, given as fractions of `outer`, as fractions of the whole picture."""
    left, top, right, bottom = outer
    width, height = right - left, bottom - top
    return (
        round(left + inner[0] * width, 4),
        round(top + inner[1] * height, 4),
        round(left + inner[2] * width, 4),
        round(top + inner[3] * height, 4),
    )


def turned_box(box: Box, quarter_turns: int) -> Box:
    """Where the box lies once its picture is turned anticlockwise."""
    for _ in range(quarter_turns % 4):
        box = box[1], 1 - box[2], box[3], 1 - box[0]
    return box


def around(box: Box, least_side: float) -> Box:
    """A window about the box, twice as large or more, moved to lie inside the picture."""
    side = min(1, max(least_side, 2 * (box[2] - box[0]), 2 * (box[3] - box[1])))
    left, top = (min(max(0, (box[i] + box[i + 2] - side) / 2), 1 - side) for i in (0, 1))
    return left, top, left + side, top + side


def crop(image: Image.Image, box: Box, zoom_out: float = 1.0) -> Image.Image:
    """The box, grown about its centre, kept inside the image and at least a pixel large."""

    def edges(start: float, end: float, size: int) -> tuple[int, int]:
        margin = (end - start) * (zoom_out - 1) / 2
        first = min(size - 1, max(0, math.floor((start - margin) * size)))
        return first, max(first + 1, min(size, math.ceil((end + margin) * size)))

    left, right = edges(box[0], box[2], image.width)
    top, bottom = edges(box[1], box[3], image.height)
    return image.crop((left, top, right, bottom))
