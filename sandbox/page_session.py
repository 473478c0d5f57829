"""The person at the chat page: their three chats, and what the page shows of them."""

import itertools
import time
from operator import itemgetter

from sandbox.chats import Chat, Message
from sandbox.formatting import MAX_CAPTION
from sandbox.groups import Group
from sandbox.people import User
from sandbox.protocol import Json, present
from sandbox.state import TelegramState

SHOWN_MESSAGES = 200
ACTION_SECONDS = 5
SHOWN_WIDTH = 640
# The same in every run, so that the bot knows the group's settings again.
GROUP_ID = -(10**15) - 2**41
_SAMS_HELLO = (
    "Hi! The bot isn't in our chat, but you can call it. Attach a photo and tick "
    "“Send as Sam”, then reply to it and press @."
)


class PageSession:
    def __init__(self, state: TelegramState) -> None:
        self.state = state
        self.user, self.friend = User(state, "You", "en"), User(state, "Sam", "en")
        self.group = Group(state, self.user, "Dog park", "supergroup", False, GROUP_ID)
        # Past those of earlier runs, to which the bot's notes may still refer.
        self.group.last_id = time.time_ns() // 10**6
        self.chats: dict[str, Chat] = {
            "private": self.user.chat,
            "group": self.group,
            "friend": self.user.chat_with(self.friend),
        }
        self.bot_is_admin = False
        self.friend.send(_SAMS_HELLO, chat=self.chats["friend"])

    def add_bot(self) -> None:
        if not self.group.has_bot:
            self.group.add_bot(self.bot_is_admin)

    def set_privacy_mode(self, on: bool) -> None:
        """Switches privacy mode, which as in Telegram takes adding the bot to the group again."""
        self.state.switches.privacy_mode = on
        if self.group.has_bot and self.group.privacy_mode != on:
            self.group.kick_bot()
            self.add_bot()

    def set_admin(self, on: bool) -> None:
        changed, self.bot_is_admin = on != self.bot_is_admin, on
        if changed and self.group.has_bot:
            (self.group.promote_bot if on else self.group.demote_bot)()

    def view(self) -> Json:
        state, language = self.state, self.user.language or ""
        return {
            "run": self.user.id,
            "mention": state.mention,
            "longestCaption": MAX_CAPTION,
            "started": state.has_listener,
            "online": state.is_bot_connected,
            "description": state.profile.get(("description", language))
            or state.profile.get(("description", ""), ""),
            "language": language,
            "privacy": state.switches.privacy_mode,
            "admin": self.bot_is_admin,
            "avatar": next(
                (photo.fields["photo"][0].id for photo in self.user.profile_photos), None
            ),
            "chats": {name: self._chat_view(chat, language) for name, chat in self.chats.items()},
        }

    def _chat_view(self, chat: Chat, language: str) -> Json:
        latest = list(itertools.islice(reversed(chat.messages.values()), SHOWN_MESSAGES))
        acted_at = chat.last_action[1] if chat.last_action else None
        return {
            "hasBot": chat.has_bot,
            "typing": acted_at is not None and time.monotonic() - acted_at < ACTION_SECONDS,
            "menu": self.state.menu(chat, language) if chat.has_bot else [],
            "messages": [_message_view(message, self.user.id) for message in reversed(latest)],
        }


def _summary(message: Message) -> Json:
    """What a quote of the message shows."""
    sizes, file = message.media.get("photo"), message.media.get("document", {})
    smallest = min(sizes, key=itemgetter("width")) if sizes else file.get("thumbnail")
    return present(
        id=message.id,
        author=message.sender["first_name"],
        text=message.text or ("Photo" if sizes else "Poll" if "poll" in message.media else "File"),
        thumbnail=smallest and smallest["file_id"],
    )


def _message_view(message: Message, viewer: int) -> Json:
    sizes = sorted(message.media.get("photo", []), key=itemgetter("width"))
    enough = [size for size in sizes if size["width"] >= SHOWN_WIDTH] or sizes[-1:]
    return present(
        id=message.id,
        fromBot=message.from_bot,
        summary=_summary(message),
        date=message.date,
        text=message.text,
        entities=message.body.entities,
        photo=enough[0] if enough else None,
        fullPhoto=sizes[-1]["file_id"] if sizes else None,
        document=message.media.get("document"),
        album=message.extras.get("media_group_id"),
        quote=message.reply_to and _summary(message.reply_to),
        poll=message.media.get("poll"),
        vote=message.votes.get(viewer),
        keyboard=message.keyboard,
        preview=message.preview_url,
        forcesReply=message.forces_reply,
        viaBot="via_bot" in message.extras,
        botJoined="new_chat_members" in message.extras,
        hidden=message.hidden,
    )
