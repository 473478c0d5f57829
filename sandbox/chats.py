"""Private chats and groups: their messages, and what the bot may do in them."""

from __future__ import annotations

import time
from collections import OrderedDict
from typing import TYPE_CHECKING, Literal

from telegram.constants import ChatID

from sandbox import membership
from sandbox.formatting import typed
from sandbox.media import Media
from sandbox.messages import Message
from sandbox.protocol import ApiError, Json, present
from sandbox.waiting import TIMEOUT_SECONDS, Signal

if TYPE_CHECKING:
    from sandbox.people import User
    from sandbox.state import TelegramState

GroupKind = Literal["group", "supergroup", "forum"]

ANONYMOUS_ADMIN = {"id": int(ChatID.ANONYMOUS_ADMIN), "is_bot": True, "first_name": "Group"}
CHANNEL_SENDER = {"id": int(ChatID.FAKE_CHANNEL), "is_bot": True, "first_name": "Channel"}
TELEGRAM = {"id": int(ChatID.SERVICE_CHAT), "is_bot": False, "first_name": "Telegram"}


class Chat:
    """A private chat. Where `bot_status` is "left" it is between two people, without the bot."""

    has_reply_threads = False

    def __init__(
        self, state: TelegramState, chat_id: int, title: str, bot_status: str = "member"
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
        self._last_id = 0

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
        self._last_id = message.id = self._last_id + 1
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

    def open_topic(self, name: str, by: User) -> Message:
        created = {"forum_topic_created": {"name": name, "icon_color": 0x6FB9F0}}
        return self.add(Message(self, by.to_json(), extras=created))

    def check_send(self, photo: bool = False) -> None:
        if self.refusal:
            raise self.refusal.with_traceback(None)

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


class Group(Chat):
    """Everyone is a member. The owner does whatever is done to the bot."""

    def __init__(
        self, state: TelegramState, owner: User, title: str, kind: GroupKind, with_bot: bool
    ) -> None:
        chat_id = -state.new_id() - (0 if kind == "group" else 10**15)
        super().__init__(state, chat_id, title, "member" if with_bot else "left")
        self.type = "group" if kind == "group" else "supergroup"
        self.is_forum = kind == "forum"
        self.has_reply_threads = kind == "supergroup"
        self.owner = owner
        self.admins: list[User] = []
        self.privacy_mode = state.switches.privacy_mode
        self.bot_may_write = self.bot_may_send_photos = True
        self.bot_posted_last = False
        """Whether, of all bots, this one was the last to post."""
        self.channel = {"id": -state.new_id() - 10**15, "type": "channel", "title": f"{title} news"}
        state.chats[self.id] = self

    def to_json(self) -> Json:
        forum = self.is_forum or None
        return present(id=self.id, type=self.type, title=self.title, is_forum=forum)

    def add(self, message: Message) -> Message:
        if message.sender["is_bot"] and "sender_chat" not in message.extras:
            self.bot_posted_last = message.from_bot
        return super().add(message)

    def add_bot(self, admin: bool = False) -> None:
        self.privacy_mode = self.state.switches.privacy_mode
        self.bot_may_write = self.bot_may_send_photos = True
        self.set_bot_status("administrator" if admin else "member", self.owner.to_json())
        self._announce(new_chat_members=[self.state.bot])

    def promote_bot(self) -> None:
        self.set_bot_status("administrator", self.owner.to_json())

    def kick_bot(self) -> None:
        self.set_bot_status("kicked", self.owner.to_json())

    def restrict_bot(self, text: bool = False, photos: bool = False) -> None:
        """Leaves the bot the rights named: with none, it is muted."""
        before = self.member(self.state.bot)
        self.bot_may_write, self.bot_may_send_photos = text, photos
        self.bot_status = "member" if text and photos else "restricted"
        self._report_membership(before, self.owner.to_json())

    def migrate(self) -> Group:
        """Becomes a supergroup, with a new id."""
        successor = Group(self.state, self.owner, self.title, "supergroup", self.has_bot)
        successor.admins, successor.privacy_mode = self.admins, self.privacy_mode
        self._announce(migrate_to_chat_id=successor.id)
        successor._announce(migrate_from_chat_id=self.id)
        self.refusal = ApiError(
            400, "group chat was upgraded to a supergroup chat", migrate_to_chat_id=successor.id
        )
        return successor

    def channel_post(self, media: Media, caption: str = "") -> Message:
        """A post of the linked channel, which Telegram forwards here. Pass it as a `topic`."""
        origin = {"type": "channel", "date": int(time.time()), "chat": self.channel}
        extras = {
            "sender_chat": self.channel,
            "is_automatic_forward": True,
            "forward_origin": {**origin, "message_id": self._last_id + 1},
        }
        fields = self.state.files.publish(media)
        return self.state.post(Message(self, TELEGRAM, typed(caption), fields, extras))

    def check_send(self, photo: bool = False) -> None:
        self.check_member()
        if not (self.bot_may_send_photos if photo else self.bot_may_write):
            what = "photos" if photo else "text messages"
            raise ApiError(400, f"not enough rights to send {what} to the chat")

    def check_member(self) -> None:
        super().check_send()
        if self.bot_status == "kicked":
            raise ApiError(403, f"bot was kicked from the {self.type} chat")
        if self.bot_status == "left":
            raise ApiError(403, f"bot is not a member of the {self.type} chat")

    def member(self, user: Json) -> Json:
        if user["id"] == self.state.bot["id"]:
            return membership.member(
                user, self.bot_status, self.bot_may_write, self.bot_may_send_photos
            )
        if user["id"] == self.owner.id:
            return membership.member(user, "creator")
        is_admin = any(admin.id == user["id"] for admin in self.admins)
        return membership.member(user, "administrator" if is_admin else "member")

    def _announce(self, **event: object) -> None:
        self.state.post(Message(self, self.owner.to_json(), extras=event))
