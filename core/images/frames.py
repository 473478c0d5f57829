"""Which frame of an animation to look at."""

from contextlib import suppress

from PIL import Image, ImageStat

_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_ORDINARY_CONTRAST = 40  # a standard deviation of brightness that most photos have
_CLEARLY_MORE = 1.25
_MAX_FRAMES = 200
_MAX_FRAME_PIXELS = 4_000_000
_MAX_SEARCHED_PIXELS = 64_000_000


def clearest_frame(image: Image.Image) -> Image.Image:
    """The first frame or, where that is blank or faint as in a fade, a later one that is not."""
    size, pixels = image.size, image.width * image.height
    if image.format not in _ANIMATIONS or pixels > _MAX_FRAME_PIXELS:
        return image
    if image.format != "GIF" and not getattr(image, "is_animated", False):
        return image  # a GIF is not asked, since it would read on to find out
    best, best_contrast = image.copy(), _contrast(image)
    if best_contrast >= _ORDINARY_CONTRAST:
        return best
    with suppress(Exception):  # the last frame, or a broken one, ends the search
        for number in range(1, min(_MAX_FRAMES, _MAX_SEARCHED_PIXELS // pixels)):
            image.seek(number)
            if image.size != size:  # a GIF's later frame may claim a larger canvas
                break
            if (contrast := _contrast(image)) > _CLEARLY_MORE * best_contrast:
                best, best_contrast = image.copy(), contrast
    return best


def _contrast(frame: Image.Image) -> float:
    sample = frame.resize((64, 64), Image.Resampling.NEAREST).convert("L")
    return ImageStat.Stat(sample).stddev[0]
