"""Which files of a message to look at."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from telegram import Document, ExternalReplyInfo, Message, PhotoSize, Sticker
from telegram.constants import MediaGroupLimit

from bot.context import PhotoFile
from bot.handlers.messages import author_of, sender_of
from bot.storage.records import PhotoRef, Thumbnail

ENOUGH_PIXELS = 800

_MEDIA_BLOCKS = ("photo", "live_photo", "video", "animation", "preview")
_UNTYPED = "application/octet-stream"


class _Still(NamedTuple):
    file: PhotoSize | Document | Sticker | None
    """None where there is nothing to look at, as in locked media or a video with no thumbnail."""
    is_photo: bool = False
    concealed: bool = False


def best_size(sizes: Sequence[PhotoSize]) -> PhotoSize:
    """The smallest whose long side is enough, else the largest. Telegram orders them by bytes."""
    by_pixels = sorted(sizes, key=lambda size: size.width * size.height)
    enough = (size for size in by_pixels if max(size.width, size.height) >= ENOUGH_PIXELS)
    return next(enough, by_pixels[-1])


def has_media(message: Message) -> bool:
    """Whether there is something to look at, even if it turns out to have no still."""
    return bool(_stills(message))


def is_photograph(message: Message) -> bool:
    """A photo or what may be an image file, as opposed to the stickers and GIFs of reactions."""
    if message.document and not message.animation:
        mime_type = message.document.mime_type or _UNTYPED  # as iPhones send their photos
        return mime_type == _UNTYPED or mime_type.startswith("image/")
    return bool(message.paid_media) or any(still.is_photo for still in _stills(message))


def pictures_of(message: Message) -> list[PhotoRef | None]:
    """The message's own pictures. A None stands for media with no still."""
    poster, origin = sender_of(message), message.forward_origin
    forwarded = origin is not None and author_of(origin) != poster
    return [_reference(still, message, poster, forwarded=forwarded) for still in _stills(message)]


def quoted_pictures(message: Message) -> list[PhotoRef | None]:
    """Those of a message in another chat or topic, which this one shows as its quote."""
    if (quoted := message.external_reply) is None:
        return []
    return [_reference(still, message, author_of(quoted.origin)) for still in _stills(quoted)]


def file_for(picture: PhotoRef) -> PhotoFile:
    small = picture.thumbnail
    thumbnail = PhotoFile(small.file_id, small.file_unique_id) if small else None
    return PhotoFile(picture.file_id, picture.file_unique_id, picture.file_size, thumbnail)


def media_blocks(value: object) -> Iterator[dict[str, Any]]:
    """The photos and videos in the JSON of a rich message or of paid media, without captions."""
    if isinstance(value, dict):
        if (kind := value.get("type")) in _MEDIA_BLOCKS:
            yield {name: value[name] for name in ("type", kind, "has_spoiler") if name in value}
            return
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from media_blocks(item)


def _reference(
    still: _Still, message: Message, poster: int, *, forwarded: bool = False
) -> PhotoRef | None:
    if (file := still.file) is None:
        return None
    small = file.thumbnail if isinstance(file, Document) else None
    return PhotoRef(
        file_id=file.file_id,
        file_unique_id=file.file_unique_id,
        file_size=file.file_size,
        poster=poster,
        message_id=message.message_id,
        thread_id=message.message_thread_id,
        is_photo=still.is_photo,
        concealed=still.concealed or bool(message.has_protected_content),
        forwarded=forwarded,
        thumbnail=small and Thumbnail(file_id=small.file_id, file_unique_id=small.file_unique_id),
    )


def _stills(source: Message | ExternalReplyInfo) -> list[_Still]:
    if still := _attached(source):
        return [still._replace(concealed=bool(source.has_media_spoiler))]
    if source.paid_media:  # showing it again would give it away
        blocks = media_blocks(source.paid_media.to_dict())
        return [_in_block(block)._replace(concealed=True) for block in blocks]
    # python-telegram-bot predates rich messages, and leaves them as JSON.
    blocks = media_blocks(source.api_kwargs.get("rich_message"))
    return [_in_block(block) for block in blocks][: MediaGroupLimit.MAX_MEDIA_LENGTH]


def _attached(source: Message | ExternalReplyInfo) -> _Still | None:
    # A live photo's own file is the video.
    if sizes := source.photo or (source.live_photo and source.live_photo.photo):
        return _Still(best_size(sizes), is_photo=True)
    if sticker := source.sticker:
        return _Still(sticker.thumbnail if sticker.is_animated or sticker.is_video else sticker)
    if source.video and source.video.cover:
        return _Still(best_size(source.video.cover))
    if moving := source.video or source.video_note or source.animation:
        return _Still(moving.thumbnail)  # an animation is also a document, so it goes first
    if document := source.document:
        # The sender chooses the MIME type, so the decoder goes by the bytes instead.
        is_video = (document.mime_type or "").startswith("video/")
        return _Still(document.thumbnail if is_video and document.thumbnail else document)
    return _Still(None) if source.live_photo else None


def _in_block(block: dict[str, Any]) -> _Still:
    media = block if block["type"] == "photo" else block.get(block["type"], {})
    thumbnails = [media["thumbnail"]] if "thumbnail" in media else []
    sizes = PhotoSize.de_list(media.get("photo") or media.get("cover") or thumbnails)
    file = best_size(sizes) if sizes else None
    return _Still(file, is_photo="photo" in media, concealed=bool(block.get("has_spoiler")))
