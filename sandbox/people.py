"""People, and all that they can do in Telegram."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict, Unpack

from sandbox import media
from sandbox.chats import Chat, Message
from sandbox.content import result_content
from sandbox.formatting import typed
from sandbox.groups import ANONYMOUS_ADMIN, CHANNEL_SENDER, Group
from sandbox.media import Media
from sandbox.protocol import ApiError, Json, present
from sandbox.state import TelegramState
from sandbox.waiting import TIMEOUT_SECONDS

MAX_QUERY = 256


class SendOptions(TypedDict, total=False):
    chat: Chat | None
    """By default the chat of `reply_to` or `topic`, or else the private chat with the bot."""
    reply_to: Message | None
    """One of another chat than `chat` is quoted, as an `external_reply`."""
    topic: Message | None
    spoiler: bool
    anonymous: bool
    """As an admin who speaks for the group."""
    as_channel: bool
    extras: Json
    """Further fields of the Bot API's Message, such as a location or a `media_group_id`."""


@dataclass(frozen=True)
class Toast:
    """The bot's answer to a button press."""

    text: str
    alert: bool
    url: str | None


@dataclass(frozen=True)
class InlineAnswer:
    user: User
    query: str
    params: Json
    """The whole answerInlineQuery call."""

    @property
    def results(self) -> list[Json]:
        return list(self.params["results"])

    @property
    def titles(self) -> list[str]:
        return [result.get("title", "") for result in self.results]

    @property
    def next_offset(self) -> str:
        return str(self.params.get("next_offset", ""))

    def choose(self, index: int, chat: Chat | None = None) -> Message:
        """Sends a result to a chat, through the bot."""
        state, result, sender = self.user.state, self.results[index], self.user.to_json()
        message = result_content(state.files, result).message(chat or self.user.chat, sender)
        message.extras["via_bot"] = state.bot
        if message.keyboard:
            state.make_editable(message)
        state.post(message)
        return message


class User:
    def __init__(self, state: TelegramState, name: str, language: str | None) -> None:
        self.state = state
        self.id = state.new_id()
        self.name = name
        self.language = language
        self.is_bot = False
        self.profile_photos: list[Media] = []
        self.chat = Chat(state, self.id, name)
        self._stranger = ApiError(403, "bot can't initiate conversation with a user")
        self.chat.refusal = self._stranger
        state.users[self.id], state.chats[self.id] = self, self.chat

    def to_json(self) -> Json:
        return present(
            id=self.id, is_bot=self.is_bot, first_name=self.name, language_code=self.language
        )

    def send(
        self, content: str | bytes | Media, caption: str = "", **options: Unpack[SendOptions]
    ) -> Message:
        """Sends text, an image's bytes as a photo, or anything from `media`."""
        return self.state.post(self._compose(content, caption, options))

    def send_album(
        self, items: Sequence[bytes | Media], caption: str = "", **options: Unpack[SendOptions]
    ) -> list[Message]:
        options["extras"] = {"media_group_id": str(self.state.new_id())} | options.get("extras", {})
        messages = [
            self._compose(item, "" if index else caption, options)
            for index, item in enumerate(items)
        ]
        self.state.post_album(messages)
        return messages

    def forward(self, message: Message, chat: Chat | None = None) -> Message:
        extras = {"forward_origin": _origin(message)}
        copy = self._compose(Media({}), message.text, {"chat": chat, "extras": extras})
        copy.media = message.media
        return self.state.post(copy)

    def edit(self, message: Message, text: str | None = None) -> None:
        """Edits a message. With no text it is the empty edit that a reaction can cause."""
        if text is not None:
            message.body = typed(text)
        self.state.post_edit(message)

    def set_profile_photo(self, image: bytes) -> None:
        self.profile_photos.insert(0, media.photo(image))

    def chat_with(self, friend: User) -> Chat:
        """A private chat without the bot. Its id is also that of the friend's chat with the bot."""
        return Chat(self.state, friend.id, friend.name, bot_status="left")

    def block_bot(self) -> None:
        self.chat.refusal = ApiError(403, "bot was blocked by the user")
        self.chat.set_bot_status("kicked", self.to_json())

    def unblock_bot(self) -> None:
        self.chat.refusal = None
        self.chat.set_bot_status("member", self.to_json())

    def deactivate(self) -> None:
        self.chat.refusal = ApiError(403, "user is deactivated")

    async def press(
        self,
        message: Message,
        label: str = "",
        data: str | None = None,
        within: float = TIMEOUT_SECONDS,
    ) -> Toast:
        """Presses the button with that label or, as an altered app can, sends any `data`."""
        query = self.state.queries.open("callback", self.state.switches.callback_deadline)
        payload = present(
            id=query.id,
            chat_instance=str(message.chat.id),
            data=message.button(label)["callback_data"] if data is None else data,
            inline_message_id=message.inline_id,
            message=None if message.inline_id else _as_pressed(message),
        )
        self.state.updates.add("callback_query", {**payload, "from": self.to_json()}, self.id)
        answer = await query.wait(within)
        return Toast(answer.get("text", ""), answer.get("show_alert", False), answer.get("url"))

    def vote(self, message: Message, option: int) -> None:
        """Answers a poll, once. The bot hears of it unless the poll is anonymous."""
        poll = message.media["poll"]
        if self.id in message.votes:
            return
        message.votes[self.id] = option
        message.chat.touch()
        if not poll["is_anonymous"]:
            answer = {
                "poll_id": poll["id"],
                "user": self.to_json(),
                "option_ids": [option],
                "option_persistent_ids": [poll["options"][option]["persistent_id"]],
            }
            self.state.updates.add("poll_answer", answer, self.id)

    async def inline(
        self,
        text: str = "",
        offset: str = "",
        chat: Chat | None = None,
        within: float = TIMEOUT_SECONDS,
    ) -> InlineAnswer:
        """Types the bot's name and `text`. As in Telegram, the answer may come from the cache."""
        queries, text = self.state.queries, text[:MAX_QUERY]
        answer = queries.cached(self.id, text, offset)
        if answer is None:
            query = queries.open("inline", self.state.switches.inline_deadline)
            chat_type = chat.type if chat and chat is not self.chat else "sender"
            payload = {"id": query.id, "query": text, "offset": offset, "chat_type": chat_type}
            if self.state.switches.inline_mode:
                self.state.updates.add("inline_query", {**payload, "from": self.to_json()}, self.id)
            answer = await query.wait(within)
            queries.cache(self.id, text, offset, answer)
        return InlineAnswer(self, text, answer)

    def _compose(self, content: str | bytes | Media, caption: str, options: SendOptions) -> Message:
        reply_to, topic = options.get("reply_to"), options.get("topic")
        anchor = reply_to or topic
        chat = options.get("chat") or (anchor.chat if anchor else self.chat)
        if chat.refusal is self._stranger:
            chat.refusal = None
        extras = dict(options.get("extras", {}))
        if reply_to and reply_to.chat is not chat:
            extras["external_reply"] = {"origin": _origin(reply_to), **reply_to.media}
            reply_to = None
        message = Message(
            chat,
            self.to_json(),
            typed(content if isinstance(content, str) else caption),
            extras=extras,
            reply_to=reply_to,
            topic=topic or (reply_to.topic if reply_to else None),
        )
        if not isinstance(content, str):
            attached = media.photo(content) if isinstance(content, bytes) else content
            message.media = self.state.files.publish(attached)
        if options.get("spoiler"):
            message.extras["has_media_spoiler"] = True
        if options.get("anonymous"):
            message.sender, message.extras["sender_chat"] = ANONYMOUS_ADMIN, chat.to_json()
        if options.get("as_channel") and isinstance(chat, Group):
            message.sender, message.extras["sender_chat"] = CHANNEL_SENDER, chat.channel
        return message


def _origin(message: Message) -> Json:
    own = {"type": "user", "date": message.date, "sender_user": message.sender}
    return dict(message.extras.get("forward_origin", own))


def _as_pressed(message: Message) -> Json:
    if message.deleted:
        return {"chat": message.chat.to_json(), "message_id": message.id, "date": 0}
    return message.to_json()
