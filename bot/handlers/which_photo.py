"""Which photo a message means.

It is the picture that the message carries or points to. It is the sender's last photo only where
the message points at nothing, and we are sure to have seen their last one. Otherwise we ask.
"""

from collections.abc import Sequence
from typing import NamedTuple

from telegram import Message, MessageEntity, Update

from bot.context import Context
from bot.handlers import messages
from bot.handlers.attachments import has_media, is_photograph, pictures_of, quoted_pictures
from bot.handlers.buttons import ShownResults, results_shown_by
from bot.handlers.conversation import Conversation
from bot.storage.records import LastPhoto, PhotoRef, SavedResult


class Pictures(NamedTuple):
    """Pictures to look at, in order. A None stands for media with no still."""

    pictures: Sequence[PhotoRef | None]
    incomplete: bool = False
    """They are part of an album whose rest we have not seen."""


class OwnLast(NamedTuple):
    """The sender's last photo, with its result if it has been answered."""

    picture: PhotoRef
    result: SavedResult | None
    message_id: int


async def meant_by(
    conversation: Conversation, message: Message
) -> Pictures | ShownResults | OwnLast | None:
    """What a request is about. With None, the sender has to be asked."""
    target = messages.replied_to(message)
    if target and messages.is_ours(target):
        return results_shown_by(target)
    if target and target.is_automatic_forward and not _points_elsewhere(message):
        # Under a channel's post, every comment seems to reply to the post.
        last = await _last_photo(conversation, message)
        if last and last.picture.thread_id == target.message_id:
            return last
    if target and target.media_group_id and has_media(target):
        seen = await conversation.storage.history.album(message.chat_id, target.media_group_id)
        album = seen | {target.message_id: pictures_of(target)[0]}
        return Pictures([album[key] for key in sorted(album)], incomplete=len(album) == 1)
    if pictures := shown_by(message):
        return Pictures(pictures)
    # Outside topics, a thread id marks a reply, even one whose target Telegram does not show us.
    in_reply = target or (message.message_thread_id and not message.is_topic_message)
    if in_reply or _points_elsewhere(message):
        return None
    return await _last_photo(conversation, message)


def shown_by(message: Message) -> list[PhotoRef | None]:
    """The pictures that a message carries or quotes, or else those that it replies to."""
    target = messages.replied_to(message)
    replied_to = pictures_of(target) if target and not messages.is_ours(target) else []
    return pictures_of(message) or quoted_pictures(message) or replied_to


def is_worth_noting(message: Message) -> bool:
    """Whether a later request may mean it, whatever else becomes of it now."""
    if message.media_group_id or messages.is_private(message):
        return has_media(message) or bool(message.story)
    return is_photograph(message) or bool(message.story)


async def note(update: Update, context: Context) -> None:
    """Notes the update's pictures, before a caption or a limit can have them passed over."""
    items = [item for item in context.album if is_worth_noting(item)]
    if not (update.message and items):
        return
    conversation, newest = await Conversation.of(update, context), items[-1]
    if newest.media_group_id:
        album = {item.message_id: pictures_of(item)[0] for item in items}
        await conversation.storage.history.note_album(
            conversation.sender, conversation.chat.id, newest.media_group_id, album
        )
    if not newest.is_automatic_forward:
        pictures = pictures_of(newest) or [None]
        await note_last(conversation, newest, pictures[-1])


async def note_last(
    conversation: Conversation, message: Message, photo: PhotoRef | SavedResult | None
) -> None:
    """Makes what came with `message` its sender's last photo. None is one that we cannot see."""
    group = conversation.group
    # A reply to us passes privacy mode, which a group may have kept since before our records.
    if group and group.privacy_mode is None and messages.replies_to_us(message):
        photo = None
    await _store(conversation, message.message_id, photo)


async def note_result(conversation: Conversation, last: OwnLast, result: SavedResult) -> None:
    """Records that the sender's last photo has been answered."""
    await _store(conversation, last.message_id, result)


async def _store(
    conversation: Conversation, message_id: int, photo: PhotoRef | SavedResult | None
) -> None:
    last = LastPhoto(
        result=photo.id if isinstance(photo, SavedResult) else None,
        picture=photo if isinstance(photo, PhotoRef) else None,
        message_id=message_id,
        membership=conversation.group.membership if conversation.group else None,
    )
    await conversation.storage.history.note_last_photo(
        conversation.sender, conversation.chat.id, conversation.any_topic, last
    )


async def _last_photo(conversation: Conversation, message: Message) -> OwnLast | None:
    if messages.command_of(message) is None:
        return None  # a mention may be talk about us, or about the photo above it
    history, group = conversation.storage.history, conversation.group
    last = await history.last_photo(
        conversation.sender, conversation.chat.id, conversation.any_topic
    )
    # If our place in the group has changed since, we may have missed a newer one.
    if last is None or (group and last.membership != group.membership):
        return None
    result = await history.result(last.result) if last.result else None
    picture = result.picture if result else last.picture
    if picture and await conversation.sees_every_photo():
        return OwnLast(picture, result, last.message_id)
    return None


def _points_elsewhere(message: Message) -> bool:
    """Whether it carries or quotes something, or has a link."""
    links = {MessageEntity.URL, MessageEntity.TEXT_LINK}
    return bool(
        message.external_reply
        or message.reply_to_story
        or message.effective_attachment
        or any(entity.type in links for entity in message.entities)
    )
