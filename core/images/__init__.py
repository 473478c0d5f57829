"""From a file's bytes to an upright sRGB picture, decoding no more pixels than the caller needs."""

from functools import lru_cache
from io import BytesIO

from PIL import ExifTags, Image, ImageChops, ImageCms
from PIL.JpegImagePlugin import JpegImageFile

from core.errors import BadImageError, ImageFault
from core.images.parsers import read_pixels, shrinkage

MAX_BYTES = 20 * 1024 * 1024
PREVIEW_SIDE = 1600
_BAND_PIXELS = 2_000_000

_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode(data: bytes, min_side: int) -> Image.Image:
    """The picture, with a short side from `min_side` to twice that. It is never enlarged.

    The long side stays under 32 times `min_side`, so a strip's short side may be less. So may
    that of a HEIC that is too large to decode, whose preview stands in for it.
    """
    if len(data) > MAX_BYTES:
        raise BadImageError(ImageFault.TOO_MANY_BYTES)
    try:
        with read_pixels(data, min_side) as stored:
            return _clean(stored, min_side)
    except BadImageError, MemoryError:
        raise
    except Image.DecompressionBombError as error:
        raise BadImageError(ImageFault.TOO_MANY_PIXELS) from error
    except Exception as error:  # the parsers raise nearly every built-in type
        raise BadImageError(ImageFault.DAMAGED) from error


def _clean(stored: Image.Image, min_side: int) -> Image.Image:
    picture = _reduced(stored, int(shrinkage(stored.size, min_side)))
    alpha = picture.getchannel("A") if picture.mode in ("LA", "RGBA") else None
    if alpha:
        picture = picture.convert(picture.mode.removesuffix("A"))
    picture = _in_srgb(picture, stored.info.get("icc_profile"))
    if alpha:
        picture.paste("white", mask=ImageChops.invert(alpha))
    transpose = _upright_transpose(stored)
    if transpose is not None:
        picture = picture.transpose(transpose)
    if picture is stored:  # a file's own object keeps its decoder, which relies on `info`
        picture = picture.copy()
    picture.info = {}  # or a later save would carry a profile and a rotation already applied
    return picture


def _reduced(stored: Image.Image, factor: int) -> Image.Image:
    """The picture in a plain mode, `factor` times smaller.

    Converting and reducing each copy the pixels, so a large picture goes band by band.
    """
    white = _white_level(stored)
    width, height = stored.size
    rows = factor * max(1, _BAND_PIXELS // (width * factor))
    if rows >= height:
        picture = _in_plain_mode(stored, white)
        return picture.reduce(factor) if factor > 1 else picture
    bands = [
        _in_plain_mode(stored.crop((0, top, width, min(top + rows, height))), white).reduce(factor)
        for top in range(0, height, rows)
    ]
    picture = Image.new(bands[0].mode, (bands[0].width, sum(band.height for band in bands)))
    for number, band in enumerate(bands):
        picture.paste(band, (0, number * rows // factor))
    return picture


def _white_level(image: Image.Image) -> float | None:
    """White, for grey of over 8 bits. Scanners store 8, 10 or 12 bits there, and do not say so."""
    if not image.mode.startswith(("I", "F")):
        return None
    # Pillow cannot search big-endian samples as they are.
    brightest = (image.convert("F") if image.mode == "I;16B" else image).getextrema()[1]
    assert isinstance(brightest, int | float)
    return next((top for top in (1, 255, 1023, 4095, 65535) if brightest <= top), brightest)


def _in_plain_mode(image: Image.Image, white: float | None) -> Image.Image:
    """Eight-bit grey or RGB, each with or without alpha, or CMYK."""
    if white:
        return image.convert("F").point(lambda value: value * (255 / white) + 0.5).convert("L")
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return image if image.mode == mode else image.convert(mode)


def _in_srgb(picture: Image.Image, profile: object) -> Image.Image:
    transform = _transform(profile, picture.mode) if isinstance(profile, bytes) else None
    if transform:
        return transform.apply(picture)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


@lru_cache(maxsize=4)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The transform from an ICC profile to sRGB. None if it is unusable, or is sRGB already."""
    try:
        transform = ImageCms.buildTransform(
            BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
    probe = Image.frombytes("RGB", (4, 1), bytes.fromhex("c84628 32b446 3c50c8 646464"))
    probe = probe.convert(mode)
    change = ImageChops.difference(transform.apply(probe), probe.convert("RGB"))
    return transform if max(change.tobytes()) > 2 else None


def _upright_transpose(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TRANSPOSES.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # broken metadata is no reason to refuse good pixels
        return None


def to_jpeg(picture: Image.Image) -> bytes:
    file = BytesIO()
    picture.save(file, "JPEG", quality=90)
    return file.getvalue()


def make_preview(data: bytes) -> bytes:
    """The picture as a JPEG that is large enough to draw a card from, and cheap to decode."""
    picture = decode(data, PREVIEW_SIDE // 2)
    picture.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    return to_jpeg(picture)


def is_small_jpeg(data: bytes) -> bool:
    """Whether the file costs no more to decode than a preview. It reads only the header."""
    try:
        with JpegImageFile(BytesIO(data)) as image:
            return image.width * image.height <= PREVIEW_SIDE**2
    except Exception:  # the parser raises nearly every built-in type
        return False
