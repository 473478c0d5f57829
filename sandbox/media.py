"""What people attach to messages. Sending one `Media` twice is forwarding it: its ids stay."""

import io
import secrets
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from PIL import Image, ImageOps

from core.images import decode
from sandbox.protocol import ApiError, Json, present

PHOTO_BOUNDS = (90, 320, 800, 1280, 2560)
APP_BOUND = 1280
THUMBNAIL_BOUND = 320
MAX_PHOTO_UPLOAD = 10 * 2**20

# The bot looks at a clip's still alone, so the clip itself is only an MP4's first box.
_CLIP = b"\x00\x00\x00\x14ftypisom\x00\x00\x02\x00isom"


@dataclass(frozen=True, slots=True)
class File:
    kind: str
    data: bytes = field(repr=False)
    details: Json = field(default_factory=dict)
    unique_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def id(self) -> str:
        return f"{self.kind}-{self.unique_id}"


@dataclass(frozen=True, slots=True)
class Media:
    """A message's fields, with a `File` wherever the Bot API describes one."""

    fields: Json

    def anew(self) -> Media:
        """The same bytes as a fresh upload with ids of its own, at no cost in time or memory."""
        return Media(_renewed(self.fields, {}))


def photo(image: bytes) -> Media:
    """A picture in each of Telegram's sizes, as an app sends it."""
    return Media({"photo": _sizes(image)})


def compressed_photo(image: bytes) -> Media:
    """A picture compressed twice: by the app, to 1,280 px, and then by the server for each size."""
    uploaded = _open(_shrunk("photo", decode(image, APP_BOUND), APP_BOUND, "JPEG").data)
    bounds = [bound for bound in PHOTO_BOUNDS if bound < max(uploaded.size)] + [APP_BOUND]
    sizes = [_shrunk("photo", uploaded, bound, "JPEG", progressive=True) for bound in bounds]
    return Media({"photo": sizes})


def rich_post(text: str, *images: bytes) -> Media:
    photos = [{"type": "photo", "photo": _sizes(image)} for image in images]
    blocks = [{"type": "paragraph", "text": text}, {"type": "collage", "blocks": photos}]
    return Media({"rich_message": {"blocks": blocks}})


def paid_photo(image: bytes | None) -> Media:
    """With no `image` it is still locked."""
    item = {"type": "photo", "photo": _sizes(image)} if image else {"type": "preview"}
    return Media({"paid_media": {"star_count": 1, "paid_media": [item]}})


def story() -> Media:
    """A forwarded story, of which a bot is shown nothing."""
    return Media({"story": {"chat": {"id": 1, "type": "private"}, "id": 1}})


def document(
    data: bytes,
    name: str | None = "file",
    mime_type: str | None = "application/octet-stream",
    thumbnail: bytes | None = None,
) -> Media:
    details = present(file_name=name, mime_type=mime_type, thumbnail=_thumbnail(thumbnail))
    return Media({"document": File("document", data, details)})


def sticker(
    image: bytes, motion: Literal["still", "animated", "video"] = "still", thumbnail: bool = True
) -> Media:
    picture = ImageOps.contain(_open(image), (512, 512))
    details = present(
        type="regular",
        width=picture.width,
        height=picture.height,
        is_animated=motion == "animated",
        is_video=motion == "video",
        thumbnail=_thumbnail(image, "WEBP") if thumbnail else None,
    )
    data = _encode(picture, "WEBP") if motion == "still" else _CLIP
    return Media({"sticker": File("sticker", data, details)})


def video(still: bytes | None, cover: bytes | None = None) -> Media:
    return Media(
        {"video": _clip("video", thumbnail=_thumbnail(still), cover=cover and _sizes(cover))}
    )


def animation(still: bytes | None) -> Media:
    clip = _clip("animation", thumbnail=_thumbnail(still))
    as_document = present(mime_type="video/mp4", thumbnail=clip.details.get("thumbnail"))
    return Media({"animation": clip, "document": replace(clip, details=as_document)})


def live_photo(image: bytes) -> Media:
    sizes = _sizes(image)
    return Media({"live_photo": _clip("live_photo", photo=sizes), "photo": sizes})


def voice() -> Media:
    return Media({"voice": File("voice", b"OggS", {"duration": 2, "mime_type": "audio/ogg"})})


def uploaded_photo(data: bytes) -> Media:
    """A photo from the bot. It keeps its one size, so that tests see the very bytes sent."""
    if len(data) > MAX_PHOTO_UPLOAD:
        raise ApiError(400, f"file of size {len(data)} bytes is too big for a photo")
    try:
        width, height = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "WEBP")).size
    except OSError, Image.DecompressionBombError:
        raise ApiError(400, "IMAGE_PROCESS_FAILED") from None
    if width + height > 10_000 or max(width, height) > 20 * min(width, height):
        raise ApiError(400, "PHOTO_INVALID_DIMENSIONS")
    return Media({"photo": [File("photo", data, {"width": width, "height": height})]})


def _clip(kind: str, **stills: object) -> File:
    details = present(width=640, height=480, duration=3, mime_type="video/mp4", **stills)
    return File(kind, _CLIP, details)


def _sizes(image: bytes) -> list[File]:
    picture = _open(image)
    sizes = []
    for bound in PHOTO_BOUNDS:
        if max(picture.size) > bound:
            sizes.append(_shrunk("photo", picture, bound, "JPEG"))
            continue
        data = image if _is_plain_jpeg(image, picture.size) else _encode(picture, "JPEG")
        sizes.append(File("photo", data, {"width": picture.width, "height": picture.height}))
        break
    return sorted(sizes, key=lambda size: len(size.data))


def _thumbnail(image: bytes | None, encoding: str = "JPEG") -> File | None:
    return (
        _shrunk("thumbnail", decode(image, THUMBNAIL_BOUND), THUMBNAIL_BOUND, encoding)
        if image
        else None
    )


def _shrunk(
    kind: str, picture: Image.Image, bound: int, encoding: str, *, progressive: bool = False
) -> File:
    small = picture.copy()
    small.thumbnail((bound, bound))
    return File(
        kind,
        _encode(small, encoding, progressive=progressive),
        {"width": small.width, "height": small.height},
    )


def _open(image: bytes) -> Image.Image:
    return decode(image, PHOTO_BOUNDS[-1])


def _is_plain_jpeg(image: bytes, size: tuple[int, int]) -> bool:
    """Whether to pass the file on untouched, so that a test can follow its bytes to the worker."""
    if not image.startswith(b"\xff\xd8"):
        return False
    header = Image.open(io.BytesIO(image))
    return (header.format, header.size) == ("JPEG", size) and not header.getexif()


def _encode(picture: Image.Image, encoding: str, *, progressive: bool = False) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, encoding, quality=87, progressive=progressive)
    return buffer.getvalue()


def _renewed(value: Any, ids: dict[str, str]) -> Any:  # noqa: ANN401
    match value:
        case File():
            unique_id = ids.setdefault(value.unique_id, secrets.token_hex(8))
            return replace(value, unique_id=unique_id, details=_renewed(value.details, ids))
        case dict():
            return {name: _renewed(item, ids) for name, item in value.items()}
        case list():
            return [_renewed(item, ids) for item in value]
    return value
