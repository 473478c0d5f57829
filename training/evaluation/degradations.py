"""The ways in which a photo is spoiled or framed before it is measured."""

import io
from collections.abc import Callable
from functools import partial

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from training.data.photo_sets import Photo

DEGRADED_SIDE = 600
RESIZED_SIDE = 800
PANORAMA_ASPECT = 4


def _resized(image: Image.Image) -> Image.Image:
    side = RESIZED_SIDE if max(image.size) < 0.75 * RESIZED_SIDE else RESIZED_SIDE // 2
    return ImageOps.contain(image, (side, side))


def _in_panorama(image: Image.Image) -> Image.Image:
    """The photo off the centre of a strip that is tiled with its own top corner."""
    height = image.height
    corner = image.crop((0, 0, max(1, image.width // 6), max(1, height // 6)))
    tile = corner.resize((height, height), Image.Resampling.BICUBIC)
    canvas = Image.new("RGB", (max(image.width, PANORAMA_ASPECT * height), height))
    for place in range(PANORAMA_ASPECT):
        canvas.paste(ImageOps.mirror(tile) if place % 2 else tile, (place * height, 0))
    canvas.paste(image, ((canvas.width - image.width) // 4, 0))
    return canvas


def _on_screen(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """The photo in a web page, with a title bar, a side bar and text."""
    width, height = size
    screen = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, width, 70), "#dee1e6")
    draw.rectangle((0, 70, width // 6, height), "#f0f2f5")
    shown = ImageOps.contain(image, (width // 2, height // 2))
    screen.paste(shown, (width // 4, 130))
    for top in range(100, height, 36):
        draw.text((20, top), "Saved posts", "black", font_size=18)
        if top > 150 + shown.height:
            draw.text((width // 4, top), "Look who we met in the park. " * 2, "#333", font_size=18)
    return screen


DEGRADATIONS: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {
    "dim": (lambda image: ImageEnhance.Brightness(image).enhance(0.3), 87),
    "blur": (lambda image: image.filter(ImageFilter.GaussianBlur(min(image.size) / 100)), 87),
    "tilt": (lambda image: image.rotate(20, Image.Resampling.BICUBIC), 87),
    "recompress": (lambda image: image, 15),
    "resize": (_resized, 87),
    "sideways": (lambda image: image.rotate(90, expand=True), 87),
    "panorama": (_in_panorama, 87),
    "laptop": (partial(_on_screen, size=(1280, 800)), 87),
    "tablet": (partial(_on_screen, size=(960, 1280)), 87),
}
"""Each change, and the JPEG quality at which its result is saved."""


def file_of(photo: Photo, degradation: str | None) -> bytes:
    if degradation is None:
        return photo.path.read_bytes()
    change, quality = DEGRADATIONS[degradation]
    file = io.BytesIO()
    change(photo.open(DEGRADED_SIDE)).save(file, "JPEG", quality=quality)
    return file.getvalue()
