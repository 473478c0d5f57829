"""What every picture is made with: colours, type, crops and rounded shapes."""

from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from core.verdict import WHOLE_PHOTO, Box

Size = tuple[int, int]

_FONTS = Path(__file__).parents[1] / "fonts"

PAPER = "#fffaf2"
INK = "#2a211b"
SOFT_INK = "#6b5d51"
TRACK = "#f1e7d8"
FIRST_BAR = "#f0701e"

# Telegram shows 1280 px without rescaling. The type is large because a phone shows a quarter of it.
WIDTH = 1280
MARGIN = 40


class Rect(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def overlap(self, others: Iterable[Rect]) -> int:
        """How many of their pixels it covers."""
        return sum(
            _shared(self.left, self.width, other.left, other.width)
            * _shared(self.top, self.height, other.top, other.height)
            for other in others
        )


def _shared(start: int, length: int, other_start: int, other_length: int) -> int:
    return max(0, min(start + length, other_start + other_length) - max(start, other_start))


def portrait_of(picture: Image.Image, box: Box, pixels: int) -> Image.Image:
    """A square that shows all of `box`. With no subject to go by, the edges may be trimmed."""
    left, top, right, bottom = box
    width, height = picture.size
    subject = max((right - left) * width, (bottom - top) * height)
    short = min(width, height)
    if box == WHOLE_PHOTO:
        side = max(short, 0.75 * subject)
    else:
        side = max(subject, min(short, max(1.3 * subject, 0.4 * short)))
    x0, x1 = window((left + right) / 2 * width, side, width)
    y0, y1 = window((top + bottom) / 2 * height, side, height)
    view = picture.crop((x0, y0, x1, y1))
    return on_backdrop(scaled(view, pixels / max(view.size)), (pixels, pixels))


def window(centre: float, length: float, limit: int) -> tuple[int, int]:
    length = clamp(length, 1, limit)
    start = clamp(centre - length / 2, 0, limit - length)
    return start, start + length


def scaled(picture: Image.Image, scale: float) -> Image.Image:
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    return picture.resize(size, Image.Resampling.BICUBIC)


def on_backdrop(picture: Image.Image, size: Size) -> Image.Image:
    """The picture in the middle of `size`, with a blur of itself in what is left."""
    if picture.size == size:
        return picture
    blur = picture.resize((40, 40), Image.Resampling.BOX).filter(ImageFilter.GaussianBlur(3))
    backdrop = blur.resize(size, Image.Resampling.BILINEAR)
    backdrop.paste(picture, ((size[0] - picture.width) // 2, (size[1] - picture.height) // 2))
    return backdrop


def clamp(value: float, low: int, high: int) -> int:
    return max(low, min(round(value), high))


def fit(text: str, weight: str, sizes: range, width: int) -> tuple[str, ImageFont.FreeTypeFont]:
    """The text in the largest size that fits, or cut short in the smallest."""
    text = " ".join(text.split())  # a model's own breed names may hold line breaks
    for size in sizes:
        font = typeface(weight, size)
        if font.getlength(text) <= width:
            return text, font
    while text and font.getlength(f"{text}…") > width:
        text = text[:-1].rstrip()
    return f"{text}…", font


@lru_cache(maxsize=8)  # each size holds a copy of the font's tables
def typeface(weight: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONTS / f"Inter-{weight}.otf", size)


def pill(canvas: Image.Image, rect: Rect, colour: str) -> None:
    mask = rounded((rect.width, rect.height), rect.height // 2)
    canvas.paste(colour, (rect.left, rect.top), mask)


def rounded(size: Size, radius: int) -> Image.Image:
    """The mask of a rounded rectangle. Pillow's own has jagged corners."""
    mask = Image.new("L", size, 255)
    right, bottom = size[0] - radius, size[1] - radius
    corner = _corner(radius)
    mask.paste(corner, (0, 0))
    mask.paste(ImageOps.mirror(corner), (right, 0))
    mask.paste(ImageOps.flip(corner), (0, bottom))
    mask.paste(corner.rotate(180), (right, bottom))
    return mask


@cache
def _corner(radius: int) -> Image.Image:
    large = Image.new("L", (8 * radius, 8 * radius))
    ImageDraw.Draw(large).ellipse((0, 0, 16 * radius - 1, 16 * radius - 1), 255)
    return large.reduce(8)


def can_draw(text: str) -> bool:
    """Whether the font has every character. It shows one that it lacks as a striped box."""
    font = typeface("Medium", 20)
    missing = bytes(font.getmask("\uffff"))
    return all(bytes(font.getmask(char)) != missing for char in set(text) if char.isalnum())
