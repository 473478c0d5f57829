"""Pictures inside an HTML file, so that a report needs nothing beside it."""

import base64
import io

from PIL import Image, ImageOps

THUMBNAIL_SIDE = 200


def thumbnail_uri(image: Image.Image) -> str:
    square = ImageOps.pad(image, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), color="white")
    # A fresh image, so that a photo's metadata, such as where it was taken, stays behind.
    bare = Image.frombytes(square.mode, square.size, square.tobytes())
    bare.save(file := io.BytesIO(), "JPEG", quality=80)
    return data_uri("image/jpeg", file.getvalue())


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
