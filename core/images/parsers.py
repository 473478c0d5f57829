"""Reads the pixels of an untrusted file: with which parser, within what limits, and when cut."""

import re
import struct
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from io import BytesIO

from PIL import ExifTags, Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import (
    IMAGEWIDTH,
    PHOTOMETRIC_INTERPRETATION,
    TILELENGTH,
    TILEWIDTH,
    ImageFileDirectory_v2,
    TiffImageFile,
)
from PIL.WebPImagePlugin import WebPImageFile
lazy import pillow_heif  # the bot never needs its megabytes of libraries

from core.errors import BadImageError, ImageFault
from core.images.frames import clearest_frame
from core.images.png import without_bad_metadata

MAX_PIXELS = 256_000_000
MAX_DECODED_PIXELS = 64_000_000
MAX_SIDE = 65_535

# GIF, PNG and WebP allocate a canvas while they read the header, guarded only by Pillow's setting.
# It refuses at twice its value, and merely warns below that.
_PILLOW_LIMIT = MAX_DECODED_PIXELS // 2

# Pillow parses headers and run-length BMP in Python, where a crafted file could take minutes.
_MAX_READS = 1_000_000
_MAX_RUN_LENGTH_PIXELS = 4_000_000

# A picture over this is decoded alone, so that threads do not multiply its memory.
_LARGE_PIXELS = 4_000_000
_LARGE_PICTURE_LOCK = threading.Lock()
_PILLOW_LIMIT_LOCK = threading.Lock()

_MIN_ROWS_KEPT = 0.75
_MIN_BYTES_KEPT = 0.9
_MIN_SCANS = 4  # of a progressive JPEG's usual ten: enough for shapes and colour
_MAX_SCANNED_PIXELS = 20 * MAX_DECODED_PIXELS

_START_OF_SCAN = b"\xff\xda"
_END_OF_JPEG = b"\xff\xd9"
# The raw files that are not TIFFs: Fujifilm, Canon, Olympus, Panasonic, Sigma and Minolta.
_RAW = re.compile(rb"(?s)FUJIFILMCCD-RAW|....ftypcrx |IIR[OS]|MMOR|IIU\0|FOVb|\0MRM")

_Parser = Callable[[BytesIO], ImageFile]


def _open_heif(file: BytesIO) -> ImageFile:
    pillow_heif.options.DEPTH_IMAGES = pillow_heif.options.AUX_IMAGES = False
    data = file.getvalue()
    image: ImageFile = pillow_heif.HeifImageFile(file)
    # The library drops the EXIF orientation, taking it for a copy of the container's own.
    description = data[slice(*_top_level_box(data, b"meta"))]
    if (turn := image.info.get("original_orientation")) and not re.search(
        b"irot|imir", description
    ):
        image.getexif()[ExifTags.Base.Orientation] = turn
    return image


def _open_tiff(file: BytesIO) -> ImageFile:
    """A sound directory of pixels that Pillow does not know is a raw file, such as a DNG."""
    try:
        return TiffImageFile(file)
    except SyntaxError:
        file.seek(0)
        directory = ImageFileDirectory_v2(file.read(8))
        file.seek(directory.next)
        directory.load(file)
        if IMAGEWIDTH in directory and PHOTOMETRIC_INTERPRETATION in directory:
            raise BadImageError(ImageFault.RAW) from None
        raise


# Each parser is called directly, so Pillow's forty others never see a file. An MPO is read as the
# JPEG that it starts with.
_PARSERS: tuple[tuple[bytes, _Parser], ...] = (
    (rb"\xff\xd8\xff", JpegImageFile),
    (rb"\x89PNG\r\n\x1a\n", PngImageFile),
    (rb"RIFF....WEBP", WebPImageFile),
    (rb"....ftyp(m[is]f1.{4,32})?avi[fs]", AvifImageFile),
    (rb"....ftyp(he[iv][cxms]|m[is]f1)", _open_heif),
    (rb"GIF8[79]a", GifImageFile),
    (rb"BM.{13}\0\0\0", BmpImageFile),
    (rb"II[*+]\0|MM\0[*+]", _open_tiff),
)


@cache
def _configure_pillow() -> None:
    Image.MAX_IMAGE_PIXELS = _PILLOW_LIMIT
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    # Nobody can act on a warning about a stranger's metadata.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


def shrinkage(size: tuple[int, int], min_side: int) -> float:
    """How many times too large a picture is. A strip goes by its length, to keep it bounded."""
    return max(1, min(size) / min_side, max(size) / (16 * min_side))


@contextmanager
def read_pixels(data: bytes, min_side: int) -> Iterator[Image.Image]:
    """One frame as it is stored, reduced as far as its decoder can do that for free.

    Large ones are held one at a time until the block ends, so threads do not multiply their memory.
    """
    parser = next((cls for magic, cls in _PARSERS if re.match(magic, data, re.DOTALL)), None)
    if parser is None:
        raise BadImageError(ImageFault.RAW if _RAW.match(data) else ImageFault.NOT_AN_IMAGE)
    data = _mended(data, parser)
    image, held_pixels = _open(data, parser, min_side)
    with _LARGE_PICTURE_LOCK if held_pixels > _LARGE_PIXELS else nullcontext():
        # Pillow decodes an AVIF only up to half of its limit.
        is_large_avif = parser is AvifImageFile and held_pixels > _PILLOW_LIMIT // 2
        with _pillow_limit(2 * MAX_DECODED_PIXELS) if is_large_avif else nullcontext():
            is_whole = _load(image)
        if is_whole:
            yield clearest_frame(image)
        else:
            yield _whole_rows(image, _open(data, parser, min_side)[0])


class _Reader(BytesIO):
    _reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads += 1
        if self._reads > _MAX_READS:
            raise BadImageError(ImageFault.DAMAGED)
        return super().read(size)


@contextmanager
def _pillow_limit(pixels: int | None) -> Iterator[None]:
    with _PILLOW_LIMIT_LOCK:  # the limit is one setting for all threads
        _configure_pillow()
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, pixels
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _open(data: bytes, parser: _Parser, min_side: int) -> tuple[ImageFile, int]:
    """Reads the header alone, and counts the pixels that decoding will hold in memory."""
    file = _Reader(data)
    # A JPEG may exceed Pillow's limit, as it is reduced while it is decoded.
    with _pillow_limit(None if parser is JpegImageFile else _PILLOW_LIMIT):
        image = parser(file)
    pixels = _pixels(image)
    _limit(pixels, MAX_PIXELS)
    _limit(max(image.size), MAX_SIDE)
    buffered = 0
    if isinstance(image, JpegImageFile):
        header = data[: file.tell()]
        if _has_several_scans(image, header):
            buffered = pixels  # libjpeg holds it at full size, whatever it outputs
            _check_scans(file, pixels)
        if not _is_lossless(image, header):  # libjpeg cannot reduce those, and fails if asked to
            _draft(image, min_side)
    elif parser is _open_heif:
        # A preview that is too small is still better than refusing the photo.
        while not _draft(image, min_side) and pixels > MAX_DECODED_PIXELS and min_side > 128:
            min_side = min_side * 3 // 4
    elif isinstance(image, TiffImageFile):
        buffered = int(image.tag_v2.get(TILEWIDTH, 0)) * int(image.tag_v2.get(TILELENGTH, 0))
    elif image.tile and image.tile[0].codec_name == "bmp_rle":
        _limit(pixels, _MAX_RUN_LENGTH_PIXELS)
    held_pixels = max(buffered, _pixels(image))
    _limit(held_pixels, MAX_DECODED_PIXELS)
    return image, held_pixels


def _has_several_scans(image: JpegImageFile, header: bytes) -> bool:
    first_scan_has_all_colours = header[-8 - 2 * image.layers :].startswith(_START_OF_SCAN)
    return "progressive" in image.info or not first_scan_has_all_colours


def _is_lossless(image: JpegImageFile, header: bytes) -> bool:
    frame = struct.pack(">HBHH", 8 + 3 * image.layers, image.bits, image.height, image.width)
    return any(marker + frame in header for marker in (b"\xff\xc3", b"\xff\xcb"))


def _check_scans(file: BytesIO, pixels: int) -> None:
    """Refuses too many passes over the picture, or too few in a file that is cut short."""
    body = file.read()
    scans = 1 + body.count(_START_OF_SCAN)
    _limit(pixels * scans, _MAX_SCANNED_PIXELS)
    if _END_OF_JPEG not in body:
        if scans < _MIN_SCANS:
            raise BadImageError(ImageFault.DAMAGED)
        file.write(_END_OF_JPEG)  # without it, libjpeg gives no row at all


def _draft(image: ImageFile, min_side: int) -> bool:
    scale = max(shrinkage(image.size, min_side), 2 if _pixels(image) > MAX_DECODED_PIXELS else 1)
    width, height = (max(1, int(side / scale + 1e-6)) for side in image.size)
    return image.draft(None, (width, height)) is not None


def _mended(data: bytes, parser: _Parser) -> bytes:
    """Puts an incomplete file, or one with bad metadata, in a form that its decoder copes with."""
    if parser is JpegImageFile:
        return data.rstrip(b"\0")  # an unfinished download's zeros would decode as stripes
    if parser is PngImageFile:
        return without_bad_metadata(data)
    declared = 0
    if parser is WebPImageFile:
        declared = 8 + int.from_bytes(data[4:8], "little")
    elif parser in (AvifImageFile, _open_heif):
        _, declared = _top_level_box(data, b"mdat")
    if len(data) < _MIN_BYTES_KEPT * declared:
        raise BadImageError(ImageFault.DAMAGED)
    # These decoders refuse a short file, but turn zeros into a smear along the last edge.
    return data.ljust(declared, b"\0")


def _top_level_box(data: bytes, kind: bytes) -> tuple[int, int]:
    """Where a box of a HEIC or an AVIF starts and ends. Both are 0 if it has none."""
    end = 0
    for _ in range(16):
        start = end
        size = int.from_bytes(data[start : start + 4])
        end += int.from_bytes(data[start + 8 : start + 16]) if size == 1 else size
        if data[start + 4 : start + 8] == kind:
            return start, end
    return 0, 0


def _load(image: ImageFile, *, on_another_background: bool = False) -> bool:
    """Whether it was all there. If not, `image` keeps what was, which Pillow would discard."""
    prepare, canvases = image.load_prepare, []

    def prepare_and_keep() -> None:
        prepare()
        if on_another_background:
            image.im.paste(0 if image.im.getpixel((0, 0)) == 1 else 1, (0, 0, *image.im.size))
        canvases.append(image.im)

    image.load_prepare = prepare_and_keep  # type: ignore[method-assign]
    try:
        image.load()
    except OSError, SyntaxError:
        if not canvases:
            raise
        image.im = canvases[-1]
        return False
    finally:
        del image.load_prepare  # a reference cycle would keep its pixels in memory
    return True


def _whole_rows(image: ImageFile, twin: ImageFile) -> Image.Image:
    """The part of `image` that its decoder reached before it failed.

    Pillow does not say where that was. So the file is decoded again, as `twin`, onto another
    background: the rows that differ were never written.
    """
    _load(twin, on_another_background=True)
    width, height = image.size
    last_column = ((width - 1, y) for y in range(height))
    missing = [xy[1] for xy in last_column if image.im.getpixel(xy) != twin.im.getpixel(xy)]
    top, bottom = 0, height
    if missing:  # a BMP is stored from the bottom up
        top, bottom = (0, missing[0]) if missing[0] else (missing[-1] + 1, height)
    if bottom - top < _MIN_ROWS_KEPT * height:
        raise BadImageError(ImageFault.DAMAGED)
    image.tile = []  # or `crop` would try to load it again
    return image.crop((0, top, width, bottom))


def _pixels(image: Image.Image) -> int:
    return image.width * image.height


def _limit(value: int, most: int) -> None:
    if value > most:
        raise BadImageError(ImageFault.TOO_MANY_PIXELS)
