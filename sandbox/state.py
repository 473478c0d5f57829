"""All that Telegram knows: the bot, the people, their chats and files."""

import asyncio
import itertools
import random
import secrets
import time
from collections import deque

from sandbox import privacy
from sandbox.chats import Chat, Message, Person
from sandbox.files import FileStore
from sandbox.limits import SendLimits
from sandbox.protocol import Json
from sandbox.queries import Queries
from sandbox.switches import Switches
from sandbox.updates import UpdateQueue
from sandbox.waiting import Signal
from sandbox.webhook import Webhook

BOT_ID = 2**41
BOT_USERNAME = "sandbox_dog_bot"
MAX_MESSAGES = 50_000


class TelegramState:
    def __init__(self, switches: Switches | None = None) -> None:
        self.switches = switches or Switches()
        self.username = BOT_USERNAME
        self.mention = f"@{BOT_USERNAME}"
        self.bot: Json = {
            "id": BOT_ID,
            "is_bot": True,
            "first_name": "Dog Breed Bot",
            "username": BOT_USERNAME,
        }
        self.changed = Signal()
        self.files = FileStore(self.switches)
        self.updates = UpdateQueue(self.changed)
        self.webhook = Webhook(self.updates, self.switches)
        self.limits = SendLimits(self.switches)
        self.queries = Queries()
        self.users: dict[int, Person] = {}
        self.chats: dict[int, Chat] = {}
        self.inline_messages: dict[str, Message] = {}
        self.menus: dict[tuple[str, str], list[Json]] = {}
        """The commands published for each scope type and language; "" is any language."""
        self.profile: dict[tuple[str, str], str] = {}
        """The bot's "description" and "short_description" in each language."""
        self.poll_connection: asyncio.BaseTransport | None = None
        """The connection of the latest getUpdates."""
        self._kept: deque[Message] = deque()
        # Beyond Telegram's own ids and new in each run, so what a bot stores about the sandbox's
        # people is never taken to be about real ones, or about those of another run.
        self._ids = itertools.count(random.randrange(2**42, 2**46))

    @property
    def has_listener(self) -> bool:
        """Whether a bot has asked for updates yet."""
        return bool(self.updates.polls or self.webhook.url)

    @property
    def is_bot_connected(self) -> bool:
        """Whether it still listens. A bot that dies closes the connection on which it polled."""
        polling = self.poll_connection and not self.poll_connection.is_closing()
        return bool(polling or self.webhook.url)

    def new_id(self) -> int:
        return next(self._ids)

    def menu(self, chat: Chat, language: str) -> list[Json]:
        """The commands that an admin of this chat is offered."""
        scopes = ["all_chat_administrators", "all_group_chats"]
        if chat.type == "private":
            scopes = ["all_private_chats"]
        keys = itertools.product([*scopes, "default"], [language, ""])
        return next((self.menus[key] for key in keys if self.menus.get(key)), [])

    def post(self, message: Message) -> Message:
        message.chat.add(message)
        if message.chat.has_bot:
            message.hidden = not privacy.reaches_bot(message)
            if not message.hidden:
                self.deliver(message)
        elif privacy.summons_guest(message):
            query = self.queries.open("guest", self.switches.guest_deadline, message)
            payload = {**message.to_json(), "guest_query_id": query.id}
            message.update = self.updates.add("guest_message", payload, message.chat.id)
        return message

    def post_album(self, items: list[Message]) -> None:
        if not items[0].chat.has_bot:
            for item in items:
                self.post(item)
            return
        as_a_whole = self.switches.rest_of_album and any(map(privacy.reaches_bot, items))
        for item in items:
            item.chat.add(item)
            item.hidden = not (as_a_whole or privacy.reaches_bot(item))
        for item in items if self.switches.albums_in_order else reversed(items):
            if not item.hidden:
                self.deliver(item)

    def post_edit(self, message: Message) -> None:
        message.extras["edit_date"] = int(time.time())
        message.chat.touch()
        if message.chat.has_bot and privacy.reaches_bot(message):
            self.deliver(message, "edited_message")

    def deliver(self, message: Message, kind: str = "message") -> None:
        payload = message.to_json(with_target=privacy.shows_target(message))
        message.update = self.updates.add(kind, payload, message.chat.id)

    def make_editable(self, message: Message) -> None:
        """Gives a message that was sent through the bot the id by which the bot may edit it."""
        message.inline_id = secrets.token_urlsafe(16)
        self.inline_messages[message.inline_id] = message

    def remember(self, message: Message) -> None:
        self._kept.append(message)
        if len(self._kept) > MAX_MESSAGES:
            oldest = self._kept.popleft()
            oldest.chat.forget(oldest)
            self.inline_messages.pop(oldest.inline_id or "", None)
