"""A chat and its messages, as a test or the page reads them and as the Bot API gives them."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Protocol

from sandbox import membership
from sandbox.files import FileStore
from sandbox.formatting import Text
from sandbox.media import Media
from sandbox.protocol import ApiError, Json, present
from sandbox.switches import Switches
from sandbox.updates import UpdateQueue
from sandbox.waiting import TIMEOUT_SECONDS, Signal


class Person(Protocol):
    """What chats and the Bot API know of a user."""

    id: int
    profile_photos: list[Media]

    def to_json(self) -> Json: ...


class ChatHost(Protocol):
    """What a chat needs of the Telegram that it is in."""

    bot: Json
    mention: str
    switches: Switches
    changed: Signal
    files: FileStore
    updates: UpdateQueue
    chats: dict[int, Chat]

    def new_id(self) -> int: ...

    def remember(self, message: Message) -> None: ...

    def post(self, message: Message) -> Message: ...


@dataclass(eq=False, slots=True, repr=False)
class Message:
    chat: Chat
    sender: Json
    body: Text = field(default_factory=Text)
    media: Json = field(default_factory=dict)
    extras: Json = field(default_factory=dict)
    """Further fields of the Bot API's Message."""
    reply_to: Message | None = None
    topic: Message | None = None
    """The message that opened its forum topic or its thread of channel comments."""
    markup: Json | None = None
    link_preview: Json | None = None
    inline_id: str | None = None

    id: int = 0
    date: int = field(default_factory=lambda: int(time.time()))
    at: float = field(default_factory=time.monotonic)
    answers: list[Message] = field(default_factory=list)
    """The bot's replies to it."""
    votes: dict[int, int] = field(default_factory=dict)
    """In a poll, the option that each user chose."""
    edits: int = 0
    deleted: bool = False
    hidden: bool = False
    """Privacy mode kept it from the bot."""
    update: Json | None = None
    """What the bot was given, or None if Telegram kept the message from it."""

    def __repr__(self) -> str:
        return (
            f"<Message {self.id} from {self.sender['first_name']}: {self.text!r} {[*self.media]}>"
        )

    @property
    def text(self) -> str:
        """The text or caption as it is shown, with no markup."""
        return self.body.plain

    @property
    def from_bot(self) -> bool:
        return bool(self.sender["id"] == self.chat.state.bot["id"])

    @property
    def photo(self) -> bytes | None:
        sizes = self.media.get("photo")
        file = self.chat.state.files.get(sizes[-1]["file_id"]) if sizes else None
        return file.data if file else None

    @property
    def options(self) -> list[str]:
        return [option["text"] for option in self.media["poll"]["options"]]

    @property
    def keyboard(self) -> list[list[Json]]:
        return list((self.markup or {}).get("inline_keyboard", []))

    @property
    def buttons(self) -> list[str]:
        return [button["text"] for row in self.keyboard for button in row]

    @property
    def forces_reply(self) -> bool:
        return "force_reply" in (self.markup or {})

    @property
    def preview_url(self) -> str | None:
        options = self.link_preview or {}
        if self.media or options.get("is_disabled"):
            return None
        links = [entity["url"] for entity in self.body.entities if "url" in entity]
        return options.get("url") or next(iter(links + self.body.marked("url")), None)

    def button(self, label: str) -> Json:
        """The first button whose text holds `label`."""
        for row in self.keyboard:
            for button in row:
                if label in button["text"]:
                    return button
        raise LookupError(f"no button {label!r} among {self.buttons}")

    async def answer(self, within: float = TIMEOUT_SECONDS) -> Message:
        """The bot's first reply to this message, which `Chat.next` then passes over."""
        await self.chat.changed.until(lambda: self.answers, f"an answer to {self}", within)
        self.chat.unread.pop(self.answers[0].id, None)
        return self.answers[0]

    async def edited(self, times: int = 1, within: float = TIMEOUT_SECONDS) -> Message:
        """Itself, once it has been edited that many times in all."""
        await self.chat.changed.until(lambda: self.edits >= times, f"an edit of {self}", within)
        return self

    def delete(self) -> None:
        self.deleted = True
        self.chat.forget(self)

    def to_json(self, with_target: bool = True) -> Json:
        text, entities = ("caption", "caption_entities") if self.media else ("text", "entities")
        target = self.reply_to or self.topic
        shown = target if with_target and target and not target.deleted else None
        in_topic = self.topic is not None and "forum_topic_created" in self.topic.extras
        # Any reply in a plain supergroup has a thread id, which cannot be sent to.
        thread = self.topic or (self.reply_to if self.chat.has_reply_threads else None)
        return (
            present(
                message_id=self.id,
                date=self.date,
                chat=self.chat.to_json(),
                **{
                    "from": self.sender,
                    text: self.text or None,
                    entities: self.body.entities or None,
                },
                message_thread_id=thread.id if thread else None,
                is_topic_message=in_topic or None,
                reply_to_message=shown.to_json(with_target=False) if shown else None,
                has_protected_content=self.chat.protected or None,
                link_preview_options=self.link_preview,
                reply_markup=self.markup if self.keyboard else None,
                **self.media,
            )
            | self.extras
        )


class Chat:
    """A private chat. Where `bot_status` is "left" it is between two people, without the bot."""

    has_reply_threads = False
    is_direct_messages = False
    bot_may_send_previews = True

    def __init__(
        self, state: ChatHost, chat_id: int, title: str, bot_status: str = "member"
    ) -> None:
        self.state = state
        self.id = chat_id
        self.title = title
        self.type = "private"
        self.bot_status = bot_status
        self.protected = False
        self.refusal: ApiError | None = None
        """What a send to this chat meets."""
        self.messages: dict[int, Message] = {}
        self.unread: OrderedDict[int, Message] = OrderedDict()
        self.closed_topics: set[int] = set()
        self.last_action: tuple[str, float] | None = None
        self.changed = Signal()
        self.last_id = 0

    @property
    def has_bot(self) -> bool:
        return self.bot_status not in {"left", "kicked"}

    @property
    def bot_messages(self) -> list[Message]:
        return [message for message in self.messages.values() if message.from_bot]

    async def next(self, within: float = TIMEOUT_SECONDS) -> Message:
        """The bot's oldest message here that no wait has returned yet."""
        await self.changed.until(lambda: self.unread, f"the bot to write to {self.title}", within)
        return self.unread.popitem(last=False)[1]

    def to_json(self) -> Json:
        return {"id": self.id, "type": self.type, "first_name": self.title}

    def add(self, message: Message) -> Message:
        self.last_id = message.id = self.last_id + 1
        self.messages[message.id] = message
        if message.from_bot:
            self.unread[message.id] = message
            self.last_action = None
            if message.reply_to:
                message.reply_to.answers.append(message)
        self.state.remember(message)
        self.touch()
        return message

    def forget(self, message: Message) -> None:
        self.messages.pop(message.id, None)
        self.unread.pop(message.id, None)
        self.touch()

    def touch(self) -> None:
        self.changed.fire()
        self.state.changed.fire()

    def open_topic(self, name: str, by: Person) -> Message:
        created = {"forum_topic_created": {"name": name, "icon_color": 0x6FB9F0}}
        return self.add(Message(self, by.to_json(), extras=created))

    def check_send(self, photo: bool = False) -> None:
        if self.refusal:
            raise self.refusal.with_traceback(None)

    def check_poll(self) -> None:
        self.check_send()

    def member(self, user: Json) -> Json:
        is_bot = user["id"] == self.state.bot["id"]
        return membership.member(user, self.bot_status if is_bot else "member")

    def set_bot_status(self, status: str, by: Json) -> None:
        before = self.member(self.state.bot)
        self.bot_status = status
        self._report_membership(before, by)

    def _report_membership(self, before: Json, by: Json) -> None:
        change = {
            "chat": self.to_json(),
            "from": by,
            "date": int(time.time()),
            "old_chat_member": before,
            "new_chat_member": self.member(self.state.bot),
        }
        self.state.updates.add("my_chat_member", change, self.id)
