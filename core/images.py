"""From a file's bytes to an upright RGB picture, decoding no more pixels than the caller needs."""

from io import BytesIO

from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from core.errors import BadImageError, ImageFault

MAX_BYTES = 20 * 1024 * 1024
MAX_PIXELS = 256_000_000
MAX_DECODED_PIXELS = 64_000_000

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")

register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def decode(data: bytes, min_side: int) -> Image.Image:
    """The picture, with a short side from `min_side` to twice that; never enlarged."""
    if len(data) > MAX_BYTES:
        raise BadImageError(ImageFault.TOO_MANY_BYTES)
    try:
        image = Image.open(BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise BadImageError(ImageFault.TOO_MANY_PIXELS)
        image.draft(None, (min_side, min_side))
        if image.width * image.height > MAX_DECODED_PIXELS:
            raise BadImageError(ImageFault.TOO_MANY_PIXELS)
        ImageOps.exif_transpose(image, in_place=True)
        picture = image if image.mode == "RGB" else image.convert("RGB")
        factor = min(picture.size) // min_side
        return picture.reduce(factor) if factor > 1 else picture
    except UnidentifiedImageError as error:
        raise BadImageError(ImageFault.NOT_AN_IMAGE) from error
    except Image.DecompressionBombError as error:
        raise BadImageError(ImageFault.TOO_MANY_PIXELS) from error
    except (OSError, ValueError, EOFError, SyntaxError, RuntimeError) as error:
        raise BadImageError(ImageFault.DAMAGED) from error
