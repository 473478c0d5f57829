"""Groups, supergroups and forums, and what the bot may do in them."""

import time
from typing import Literal

from telegram.constants import ChatID

from sandbox import membership
from sandbox.chats import Chat, ChatHost, Message, Person
from sandbox.formatting import typed
from sandbox.media import Media
from sandbox.protocol import ApiError, Json, present

GroupKind = Literal["group", "supergroup", "forum", "direct messages"]

ANONYMOUS_ADMIN = {"id": int(ChatID.ANONYMOUS_ADMIN), "is_bot": True, "first_name": "Group"}
CHANNEL_SENDER = {"id": int(ChatID.FAKE_CHANNEL), "is_bot": True, "first_name": "Channel"}
TELEGRAM = {"id": int(ChatID.SERVICE_CHAT), "is_bot": False, "first_name": "Telegram"}


class Group(Chat):
    """A group of which everyone is a member. Its owner does whatever is done to the bot."""

    def __init__(
        self,
        state: ChatHost,
        owner: Person,
        title: str,
        kind: GroupKind,
        with_bot: bool,
        chat_id: int | None = None,
    ) -> None:
        chat_id = chat_id or -state.new_id() - (0 if kind == "group" else 10**15)
        super().__init__(state, chat_id, title, "member" if with_bot else "left")
        self.type = "group" if kind == "group" else "supergroup"
        self.is_forum = kind == "forum"
        self.has_reply_threads = kind == "supergroup"
        self.is_direct_messages = kind == "direct messages"
        self.owner = owner
        self.admins: list[Person] = []
        self.hides_members = False
        self.privacy_mode = state.switches.privacy_mode and not self.is_direct_messages
        self.bot_may_write = self.bot_may_send_photos = self.bot_may_send_previews = True
        self.bot_posted_last = False
        """Whether, of all bots, this one was the last to post."""
        self.channel = {"id": -state.new_id() - 10**15, "type": "channel", "title": f"{title} news"}
        state.chats[self.id] = self

    def to_json(self) -> Json:
        return present(
            id=self.id,
            type=self.type,
            title=self.title,
            is_forum=self.is_forum or None,
            is_direct_messages=self.is_direct_messages or None,
        )

    def add(self, message: Message) -> Message:
        if message.sender["is_bot"] and "sender_chat" not in message.extras:
            self.bot_posted_last = message.from_bot
        if self.is_direct_messages:
            message.extras.setdefault("direct_messages_topic", {"topic_id": message.sender["id"]})
        return super().add(message)

    def add_bot(self, admin: bool = False) -> None:
        self.privacy_mode = self.state.switches.privacy_mode
        self.bot_may_write = self.bot_may_send_photos = self.bot_may_send_previews = True
        self.set_bot_status("administrator" if admin else "member", self.owner.to_json())
        self._announce(new_chat_members=[self.state.bot])

    def promote_bot(self) -> None:
        self.set_bot_status("administrator", self.owner.to_json())

    def demote_bot(self) -> None:
        self.set_bot_status("member", self.owner.to_json())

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
            "forward_origin": {**origin, "message_id": self.last_id + 1},
        }
        fields = self.state.files.publish(media)
        return self.state.post(Message(self, TELEGRAM, typed(caption), fields, extras))

    def check_send(self, photo: bool = False) -> None:
        self.check_member()
        if not (self.bot_may_send_photos if photo else self.bot_may_write):
            what = "photos" if photo else "text messages"
            raise ApiError(400, f"not enough rights to send {what} to the chat")

    def check_poll(self) -> None:
        self.check_send()
        if self.is_direct_messages or not self.bot_may_send_photos:
            raise ApiError(400, "not enough rights to send polls to the chat")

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
