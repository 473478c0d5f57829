"""The place where we answer: its chat, topic and language."""

from dataclasses import dataclass
from typing import Self

from markupsafe import Markup
from telegram import (
    Chat,
    ChatMember,
    ForceReply,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    Message,
    ReplyParameters,
    Update,
)
from telegram.constants import ParseMode
from telegram.error import BadRequest

from bot.context import Context
from bot.handlers.messages import sender_of
from bot.storage import Storage
from bot.wording.language import Language, get_language
from core.breeds import breeds

NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


def own_language(update: Update) -> Language:
    return get_language(update.effective_user.language_code if update.effective_user else None)


def preview_of(breed_id: str | None, *, large: bool = False) -> LinkPreviewOptions:
    """The breed's photo, through its page on Wikimedia Commons, which carries the credit."""
    breed = breeds().get(breed_id or "")
    if breed is None or breed.photo_page is None:
        return NO_PREVIEW
    return LinkPreviewOptions(
        url=breed.photo_page, prefer_large_media=large, prefer_small_media=not large
    )


@dataclass(frozen=True)
class Conversation:
    context: Context
    language: Language
    chat: Chat
    sender: int
    message_id: int | None
    """The message that asked, or whose button was pressed."""
    topic: int | None

    @classmethod
    async def of(cls, update: Update, context: Context) -> Self:
        chat, user = update.effective_chat, update.effective_user
        assert chat is not None
        assert update.guest_message is None, "a guest chat's id may denote another chat"
        chosen = (
            None if chat.type == Chat.PRIVATE else await context.storage.groups.settings(chat.id)
        )
        language = (
            get_language(chosen.language) if chosen and chosen.language else own_language(update)
        )
        message = update.callback_query.message if update.callback_query else update.message
        # Outside topics the thread id names a chain of replies, and Telegram rejects it.
        in_topic = isinstance(message, Message) and message.is_topic_message
        return cls(
            context,
            language,
            chat,
            sender=sender_of(update.message) if update.message else (user or chat).id,
            message_id=message.message_id if message else None,
            topic=message.message_thread_id if isinstance(message, Message) and in_topic else None,
        )

    @property
    def storage(self) -> Storage:
        return self.context.storage

    @property
    def is_private(self) -> bool:
        return self.chat.type == Chat.PRIVATE

    async def send(
        self,
        text: Markup,
        keyboard: InlineKeyboardMarkup | ForceReply | None = None,
        *,
        preview: LinkPreviewOptions = NO_PREVIEW,
        reply_to: int | None = None,
    ) -> Message:
        return await self.context.bot.send_message(
            self.chat.id,
            str(text),
            parse_mode=ParseMode.HTML,
            reply_markup=keyboard,
            link_preview_options=preview,
            reply_parameters=self._reply(reply_to),
            message_thread_id=self.topic,
        )

    async def show(
        self,
        photo: bytes | str,
        caption: Markup,
        keyboard: InlineKeyboardMarkup,
        *,
        reply_to: int | None,
    ) -> Message | None:
        """Sends a photo. Returns None if Telegram refuses it, as a text-only group does."""
        try:
            return await self.context.bot.send_photo(
                self.chat.id,
                photo,
                caption=str(caption),
                parse_mode=ParseMode.HTML,
                reply_markup=keyboard,
                reply_parameters=self._reply(reply_to),
                message_thread_id=self.topic,
            )
        except BadRequest:
            return None

    async def rewrite(self, text: Markup, keyboard: InlineKeyboardMarkup | None = None) -> None:
        """Edits the message whose button was pressed."""
        await self.context.bot.edit_message_text(
            str(text),
            self.chat.id,
            self.message_id,
            parse_mode=ParseMode.HTML,
            reply_markup=keyboard,
            link_preview_options=NO_PREVIEW,
        )

    async def is_admin(self, member: int) -> bool:
        """Whether the member is an admin. Whoever posts as the group itself is an anonymous one."""
        if self.is_private or member < 0:
            return not self.is_private and member == self.chat.id
        status = (await self.context.bot.get_chat_member(self.chat.id, member)).status
        return status in (ChatMember.OWNER, ChatMember.ADMINISTRATOR)

    def _reply(self, message_id: int | None) -> ReplyParameters | None:
        target = message_id or self.message_id
        return ReplyParameters(target, allow_sending_without_reply=True) if target else None
