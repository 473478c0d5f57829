"""Takes out of Telegram's JSON what the bot has no use for, before it is written to disk."""

from collections.abc import Iterator
from typing import Any

from bot.handlers.attachments import media_blocks
from bot.inbox.queue import Json

# They are emptied and not removed, because python-telegram-bot requires some of them.
_NAMES = {
    *("first_name", "last_name", "username", "title", "name", "file_name"),
    *("sender_user_name", "author_signature", "sender_tag"),
}
_QUOTED_WORDS = {"text", "caption", "entities", "caption_entities"}
# What it takes to note a group's photo, or to answer it in automatic mode.
_UNASKED_FIELDS = {
    *("message_id", "date", "chat", "from", "sender_chat", "via_bot", "is_automatic_forward"),
    *("message_thread_id", "is_topic_message", "direct_messages_topic", "media_group_id"),
    *("forward_origin", "rich_message", "paid_media", "story"),
    *("photo", "document", "video", "live_photo", "has_media_spoiler", "has_protected_content"),
}


def without_names(value: Any) -> Any:  # noqa: ANN401
    """A copy with nobody's name in it, and without the words of a quoted or rich message."""
    if isinstance(value, list):
        return [without_names(item) for item in value]
    if not isinstance(value, dict):
        return value
    copy: Json = {
        k: "" if k in _NAMES else without_names(v) for k, v in value.items() if k != "quote"
    }
    if rich := copy.get("rich_message"):
        copy["rich_message"] = {"blocks": list(media_blocks(rich))}
    if target := copy.get("reply_to_message"):
        copy["reply_to_message"] = _without_words(target)
    return copy


def without_players(sent: Any) -> Any:  # noqa: ANN401
    """A message of ours, less its text if that may be a scoreboard, which has names as code."""
    entities = sent.get("entities", ()) if isinstance(sent, dict) else ()
    return _without_words(sent) if any(entity["type"] == "code" for entity in entities) else sent


def _without_words(message: Json) -> Json:
    return {name: value for name, value in message.items() if name not in _QUOTED_WORDS}


def bare_media(message: Json, foreign_command: str | None) -> Json:
    """A message that was not meant for us, without its caption and all else that we ignore.

    Another bot's command stays, since it tells us to leave the whole album alone.
    """
    bare = {name: value for name, value in message.items() if name in _UNASKED_FIELDS}
    if foreign_command:
        entity = {"type": "bot_command", "offset": 0, "length": len(foreign_command)}
        bare |= {"caption": foreign_command, "caption_entities": [entity]}
    return bare


def files_in(value: object) -> Iterator[str]:
    """The unique id of every file that the JSON mentions."""
    if isinstance(value, dict):
        if "file_unique_id" in value:
            yield value["file_unique_id"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from files_in(item)
