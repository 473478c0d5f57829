"""The place where we answer: its chat, topic and language."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self, cast

from markupsafe import Markup
from telegram import (
    Chat,
    ForceReply,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    Message,
    ReplyParameters,
    Update,
)
from telegram.constants import ParseMode, PollType
from telegram.error import BadRequest

from bot.cards import CardStyle
from bot.context import Context
from bot.handlers.messages import sender_of
from bot.storage import Storage
from bot.storage.records import GroupSettings, SavedResult
from bot.wording.language import Language, get_language
from core.breeds import breeds

NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


def own_language(update: Update, context: Context) -> Language:
    """The one that the sender chose in /settings, or else their app's."""
    chosen, user = context.user_settings, update.effective_user
    return get_language(chosen.language or (user.language_code if user else None), chosen.units)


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
    direct_topic: int | None
    """In a channel's direct messages, the topic of the user who wrote to it."""
    group: GroupSettings | None
    """None in a private chat."""

    @classmethod
    async def of(cls, update: Update, context: Context) -> Self:
        chat, user = update.effective_chat, update.effective_user
        assert chat is not None
        assert update.guest_message is None, "a guest chat's id may denote another chat"
        chosen = (
            None if chat.type == Chat.PRIVATE else await context.storage.groups.settings(chat.id)
        )
        language = (
            get_language(chosen.language, context.user_settings.units)
            if chosen and chosen.language
            else own_language(update, context)
        )
        message = update.callback_query.message if update.callback_query else update.message
        readable = message if isinstance(message, Message) else None
        direct = readable.direct_messages_topic if readable else None
        # Outside topics the thread id names a chain of replies, and Telegram rejects it.
        in_topic = readable and readable.is_topic_message and not direct
        return cls(
            context,
            language,
            chat,
            sender=sender_of(update.message) if update.message else (user or chat).id,
            message_id=message.message_id if message else None,
            topic=readable.message_thread_id if readable and in_topic else None,
            direct_topic=direct.topic_id if direct else None,
            group=chosen,
        )

    @property
    def storage(self) -> Storage:
        return self.context.storage

    @property
    def card_style(self) -> CardStyle:
        return CardStyle(self.language, self.context.breed_photos, self.context.bot.name)

    @property
    def is_private(self) -> bool:
        return self.chat.type == Chat.PRIVATE

    @property
    def any_topic(self) -> int | None:
        return self.topic or self.direct_topic

    def photo_of(self, result: SavedResult) -> int | None:
        """The message that shows the result's photo, if it is in this chat."""
        return result.picture.message_id if result.chat_id == self.chat.id else None

    async def send(
        self,
        text: Markup,
        keyboard: InlineKeyboardMarkup | ForceReply | None = None,
        *,
        preview: LinkPreviewOptions = NO_PREVIEW,
        reply_to: int | None = None,
    ) -> Message:
        send = partial(
            self.context.bot.send_message, self.chat.id, str(text), reply_markup=keyboard
        )
        try:
            return await self._deliver(partial(send, link_preview_options=preview), reply_to)
        except BadRequest as error:
            if "chat_send_webpage_forbidden" not in error.message.lower():
                raise
        return await self._deliver(partial(send, link_preview_options=NO_PREVIEW), reply_to)

    async def show(
        self,
        photo: bytes | str,
        caption: Markup,
        keyboard: InlineKeyboardMarkup | None = None,
        *,
        reply_to: int | None = None,
    ) -> Message | None:
        """Sends a photo. Returns None if Telegram refuses it, as a text-only group does."""
        send = partial(
            self.context.bot.send_photo, self.chat.id, photo, str(caption), reply_markup=keyboard
        )
        try:
            return await self._deliver(send, reply_to)
        except BadRequest:
            return None

    async def ask_quiz(
        self,
        question: str,
        choices: Sequence[str],
        right: int,
        *,
        explanation: str,
        keyboard: InlineKeyboardMarkup,
        reply_to: int,
    ) -> Message | None:
        """Sends a quiz poll. Returns None if Telegram refuses it."""
        try:
            return await self.context.bot.send_poll(
                self.chat.id,
                question,
                choices,
                is_anonymous=False,  # or else we would be told of no vote
                type=PollType.QUIZ,
                allows_revoting=False,
                correct_option_ids=[cast(Literal[0, 1, 2, 3], right)],
                explanation=explanation,
                reply_markup=keyboard,
                reply_parameters=ReplyParameters(reply_to, allow_sending_without_reply=True),
                message_thread_id=self.topic,
            )
        except BadRequest:
            return None

    async def rewrite(self, text: Markup, keyboard: InlineKeyboardMarkup | None = None) -> None:
        """Edits the message whose button was pressed."""
        try:
            await self.context.bot.edit_message_text(
                str(text),
                self.chat.id,
                self.message_id,
                parse_mode=ParseMode.HTML,
                reply_markup=keyboard,
                link_preview_options=NO_PREVIEW,
            )
        except BadRequest as error:
            if "not modified" not in error.message:  # as after a second press of one button
                raise

    async def is_admin(self, member: int) -> bool:
        """Whether the member is an admin. Whoever posts as the group itself is an anonymous one."""
        if self.is_private or member < 0:
            return not self.is_private and member == self.chat.id
        try:
            # Not getChatMember, which fails where a group hides its members.
            admins = await self.context.bot.get_chat_administrators(self.chat.id)
        except BadRequest:
            return False
        return any(admin.user.id == member for admin in admins)

    async def sees_every_photo(self) -> bool:
        """Whether privacy mode hides nothing here. A group keeps the mode that we joined it in."""
        if self.group is None or self.direct_topic:
            return True
        bot, privacy_mode = self.context.bot, self.group.privacy_mode
        if privacy_mode is None:
            privacy_mode = not (await bot.get_me()).can_read_all_group_messages
        return not privacy_mode or await self.is_admin(bot.id)

    async def _deliver(
        self, send: Callable[..., Awaitable[Message]], reply_to: int | None
    ) -> Message:
        target = reply_to or self.message_id
        replying = ReplyParameters(target, allow_sending_without_reply=True) if target else None
        send = partial(
            send,
            parse_mode=ParseMode.HTML,
            reply_parameters=replying,
            direct_messages_topic_id=self.direct_topic,
        )
        try:
            return await send(message_thread_id=self.topic)
        except BadRequest as error:
            # In a forum this means that the topic is gone, and the answer belongs nowhere else.
            if not (self.is_private and "thread not found" in error.message):
                raise
        return await send()
