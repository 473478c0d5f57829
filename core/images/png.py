"""Takes out of a PNG the metadata for which Pillow would refuse its pixels."""

import struct
import zlib
from io import BytesIO

from PIL.PngImagePlugin import PngStream

from core.errors import BadImageError, ImageFault

_SIGNATURE_BYTES = 8
_PIXEL_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"}
# The colour profile, and the chunks that can hold an orientation. Nothing else is used.
_USEFUL_CHUNKS = {b"iCCP", b"eXIf", b"tEXt", b"zTXt", b"iTXt"}
_MAX_USEFUL_CHUNKS = 16  # each may take a megabyte to check
_MAX_CHUNKS = 300_000


def without_bad_metadata(data: bytes) -> bytes:
    view, start, checked = memoryview(data), _SIGNATURE_BYTES, 0
    kept = bytearray(view[:start])
    for _ in range(_MAX_CHUNKS):
        length, kind = struct.unpack(">I4s", data[start : start + 8].ljust(8, b"\0"))
        end = start + length + 12
        if kind == b"IEND" or not kind.isalpha() or end > len(data):
            kept += view[start:]  # the decoder judges a file that is cut short
            return bytes(kept)
        chunk = view[start:end]
        checked += kind in _USEFUL_CHUNKS
        is_useful = kind in _USEFUL_CHUNKS and checked <= _MAX_USEFUL_CHUNKS
        if kind in _PIXEL_CHUNKS or (is_useful and _is_readable(kind, chunk)):
            kept += chunk
        start = end
    raise BadImageError(ImageFault.DAMAGED)


def _is_readable(kind: bytes, chunk: memoryview) -> bool:
    body = chunk[8:-4]
    try:
        PngStream(BytesIO(body)).call(kind, 0, len(body))
    except Exception:  # the parser raises nearly every built-in type
        return False
    return zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
