"""Decides which updates are stored, in which queue, and with how much of their content."""

import json
import logging
import zlib
from collections.abc import Iterable

from telegram import Bot, Chat, MessageOrigin, Update

from bot import handlers
from bot.handlers import messages, which_photo
from bot.handlers.commands import command_in
from bot.inbox.queue import Inbox, IncomingUpdate, Json, QueueKind
from bot.inbox.redaction import bare_media, files_in, without_names

log = logging.getLogger(__name__)

UPDATE_TYPES = (
    Update.MESSAGE,
    Update.CALLBACK_QUERY,
    Update.INLINE_QUERY,
    Update.MY_CHAT_MEMBER,
    Update.GUEST_MESSAGE,
    Update.POLL_ANSWER,
)


class Intake:
    def __init__(self, inbox: Inbox, bot: Bot) -> None:
        self._inbox = inbox
        self._bot = bot

    async def accept(self, updates: Iterable[Json]) -> None:
        """Returns once those that a handler wants are in durable Redis."""
        incoming = []
        for update in updates:
            try:
                incoming.append(self._prepare(update))
            except Exception:  # one update that we cannot read must not block those behind it
                log.exception("Passed over an update", extra={"update": update.get("update_id")})
        await self._inbox.add(filter(None, incoming))

    def _prepare(self, update: Json) -> IncomingUpdate | None:
        if not any(kind in update for kind in UPDATE_TYPES):
            return None
        if (message := update.get("message")) is None:
            return incoming_update(update)
        # Nearly all updates are of these two sorts, and parsing a flood of them would delay intake.
        if not message.keys() & {"entities", "caption_entities"}:
            if message["chat"]["type"] == Chat.PRIVATE:
                return incoming_update(update)
            if "photo" in message and "reply_to_message" not in message:
                return incoming_update(update, bare_media(message, None))

        parsed = Update.de_json(update, self._bot)
        assert parsed.message is not None
        noted = "media_group_id" in message or which_photo.is_worth_noting(parsed.message)
        if not (noted or handlers.find(parsed)):
            return None  # a group's chatter
        command = command_in(parsed.message)
        if command or messages.is_addressed(parsed.message) or not noted:
            # A photo keeps its place whatever its caption, or an earlier /top5 would mean it.
            overtakes = command is not None and not (command.is_about_photo or noted)
            return incoming_update(update, overtakes=overtakes)
        written = messages.command_of(parsed.message)
        foreign_command = written.word if written and not written.for_us else None
        return incoming_update(update, bare_media(message, foreign_command))


def incoming_update(
    update: Json, message: Json | None = None, *, overtakes: bool = False
) -> IncomingUpdate:
    """The update with no names in it. A `message` takes the place of its own."""
    checksum = zlib.crc32(_compact(update)) >> 1
    kept = without_names(update | {"message": message} if message else update)
    people = people_in(kept)
    return IncomingUpdate(
        *_place(kept), people, int(overtakes), int(kept["update_id"]), checksum, _compact(kept)
    )


def _compact(update: Json) -> bytes:
    return json.dumps(update, separators=(",", ":"), sort_keys=True).encode()


def _sender(event: Json) -> int:
    fields = "sender_chat", "voter_chat", "from", "user", "chat"
    return next(int(event[field]["id"]) for field in fields if field in event)


def _place(update: Json) -> tuple[QueueKind, str, str]:
    """The kind and the name of an update's queue, and its album if it is part of one."""
    if event := update.get("message") or update.get("my_chat_member"):
        return QueueKind.CHATS, str(event["chat"]["id"]), event.get("media_group_id", "")
    if press := update.get("callback_query"):
        return QueueKind.QUERIES, f"press:{_sender(press)}:{press['chat_instance']}", ""
    if guest := update.get("guest_message"):
        return QueueKind.QUERIES, f"guest:{_sender(guest)}", ""
    if vote := update.get("poll_answer"):
        return QueueKind.QUERIES, f"vote:{_sender(vote)}", ""
    return QueueKind.QUERIES, f"inline:{_sender(update['inline_query'])}", ""


def people_in(update: Json) -> str:
    """The ids of the update's sender, and of whoever posted a picture that it replies to."""
    event = next(update[kind] for kind in UPDATE_TYPES if kind in update)
    if event.keys() & {"new_chat_member", "migrate_to_chat_id", "migrate_from_chat_id"}:
        return ""  # news about the chat, which nobody's /forget may lose
    target = event.get("reply_to_message")
    events = [event, target] if any(files_in(target)) else [event]
    people = {_sender(each) for each in events}
    if any(files_in(quoted := event.get("external_reply"))):
        people.add(messages.author_of(MessageOrigin.de_json(quoted["origin"])))
    return " ".join(map(str, people))
