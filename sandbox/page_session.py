"""The person at the chat page: their three chats, and what the page shows of them."""

import itertools
import time

from sandbox.chats import Chat, Message
from sandbox.groups import Group
from sandbox.people import User
from sandbox.protocol import Json, present
from sandbox.state import TelegramState

SHOWN_MESSAGES = 200
ACTION_SECONDS = 5


class PageSession:
    def __init__(self, state: TelegramState) -> None:
        self.state = state
        self.user = User(state, "You", "en")
        self.group = Group(state, self.user, "Dog park", "supergroup", with_bot=False)
        self.chats: dict[str, Chat] = {
            "private": self.user.chat,
            "group": self.group,
            "friend": self.user.chat_with(User(state, "Sam", "en")),
        }

    def set_privacy_mode(self, on: bool) -> None:
        """Switches privacy mode, which as in Telegram takes adding the bot to the group again."""
        self.state.switches.privacy_mode = on
        if self.group.has_bot:
            self.group.kick_bot()
        self.group.add_bot()

    def view(self) -> Json:
        state, language = self.state, self.user.language or ""
        return {
            "run": self.user.id,
            "mention": state.mention,
            "online": state.has_listener,
            "description": state.profile.get(("description", language))
            or state.profile.get(("description", ""), ""),
            "language": language,
            "privacy": state.switches.privacy_mode,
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
            "messages": [_message_view(message) for message in reversed(latest)],
        }


def _message_view(message: Message) -> Json:
    target, sizes = message.reply_to, message.media.get("photo", [])
    quote = target and {
        "id": target.id,
        "fromBot": target.from_bot,
        "text": target.text or ("Photo" if "photo" in target.media else "File"),
    }
    return present(
        id=message.id,
        fromBot=message.from_bot,
        date=message.date,
        text=message.text,
        entities=message.body.entities,
        photo=next((size for size in sizes if size["width"] >= 640), sizes[-1] if sizes else None),
        document=message.media.get("document"),
        album=message.extras.get("media_group_id"),
        quote=quote,
        keyboard=message.keyboard,
        preview=message.preview_url,
        forcesReply=message.forces_reply,
        viaBot="via_bot" in message.extras,
        botJoined="new_chat_members" in message.extras,
        hidden=message.hidden,
    )
