"""Which file of a message to look at."""

from collections.abc import Sequence

from telegram import Document, Message, PhotoSize, Sticker

from bot.context import PhotoFile
from bot.handlers.messages import sender_of
from bot.storage.records import PhotoRef

ENOUGH_PIXELS = 800


def best_size(sizes: Sequence[PhotoSize]) -> PhotoSize:
    """The smallest whose long side is enough, else the largest. Telegram orders them by bytes."""
    by_pixels = sorted(sizes, key=lambda size: size.width * size.height)
    enough = (size for size in by_pixels if max(size.width, size.height) >= ENOUGH_PIXELS)
    return next(enough, by_pixels[-1])


def has_media(message: Message) -> bool:
    """Whether there is something to look at, even if it turns out to have no still."""
    moving = message.video or message.video_note or message.animation or message.live_photo
    return bool(message.photo or message.document or message.sticker or moving)


def is_photograph(message: Message) -> bool:
    """A photo or an image file, as opposed to the stickers and GIFs that people react with."""
    if message.photo:
        return True
    document = None if message.animation else message.document
    return document is not None and (document.mime_type or "").startswith("image/")


def picture_of(message: Message) -> PhotoRef | None:
    file = _file_of(message)
    if file is None:
        return None
    return PhotoRef(
        file_id=file.file_id,
        file_unique_id=file.file_unique_id,
        file_size=file.file_size,
        poster=sender_of(message),
        message_id=message.message_id,
        thread_id=message.message_thread_id,
        is_photo=bool(message.photo),
        concealed=bool(message.has_media_spoiler or message.has_protected_content),
    )


def file_for(picture: PhotoRef) -> PhotoFile:
    return PhotoFile(picture.file_id, picture.file_unique_id, picture.file_size)


def _file_of(message: Message) -> PhotoSize | Document | Sticker | None:
    if message.photo:  # a live photo has this too; its own file is the video
        return best_size(message.photo)
    if sticker := message.sticker:
        return sticker.thumbnail if sticker.is_animated or sticker.is_video else sticker
    if message.video and message.video.cover:
        return best_size(message.video.cover)
    if moving := message.video or message.video_note or message.animation:
        return moving.thumbnail  # an animation is also a document, so it goes first
    if document := message.document:
        # The sender chooses the MIME type, so the decoder goes by the bytes instead.
        is_video = (document.mime_type or "").startswith("video/")
        return document.thumbnail if is_video and document.thumbnail else document
    return None
