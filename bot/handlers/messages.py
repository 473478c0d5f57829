"""Who sent a message, and what it asks of us."""

from collections.abc import Callable
from typing import NamedTuple

from telegram import (
    Chat,
    Message,
    MessageEntity,
    MessageOrigin,
    MessageOriginChannel,
    MessageOriginChat,
    MessageOriginUser,
    Update,
)
from telegram.ext import filters


class WrittenCommand(NamedTuple):
    word: str
    """As it was typed, such as `/Top5@some_bot`."""
    name: str
    argument: str
    for_us: bool


def message_of(update: Update) -> Message:
    """The update's message, for handlers whose filter has already seen that it has one."""
    assert update.effective_message is not None
    return update.effective_message


def sender_of(message: Message) -> int:
    """The sender's id. Anonymous admins and channels share a fake one, so their chat's is used."""
    return (message.sender_chat or message.from_user or message.chat).id


def author_of(origin: MessageOrigin) -> int:
    """Who first sent a forwarded or quoted message. It is 0 for a user who hides that."""
    match origin:
        case MessageOriginUser():
            return origin.sender_user.id
        case MessageOriginChat():
            return origin.sender_chat.id
        case MessageOriginChannel():
            return origin.chat.id
    return 0


def is_private(message: Message) -> bool:
    return message.chat.type == Chat.PRIVATE


def is_ours(message: Message) -> bool:
    return message.from_user is not None and message.from_user.id == message.get_bot().id


def is_bystander(message: Message) -> bool:
    """Whether to ignore it: a channel's forward, our shared result or another bot's command."""
    shared = message.via_bot is not None and message.via_bot.id == message.get_bot().id
    command = command_of(message)
    return bool(message.is_automatic_forward or shared or (command and not command.for_us))


def replied_to(message: Message) -> Message | None:
    """The message that this one replies to. A forum topic's first message does not count."""
    target = message.reply_to_message
    return None if target is None or target.forum_topic_created else target


def replies_to_us(message: Message) -> bool:
    target = replied_to(message)
    return target is not None and is_ours(target)


def command_of(message: Message) -> WrittenCommand | None:
    """The command that starts a text or a caption. Only our name may come before it.

    python-telegram-bot's CommandHandler would miss captions.
    """
    text = message.text or message.caption or ""
    for entity, word in _entities(message, MessageEntity.BOT_COMMAND).items():
        before, _, argument = text.partition(word)
        after_our_name = before.rstrip(" ,:\n") in _our_mentions(message)
        if entity.offset == 0 or after_our_name:
            name, _, addressee = word[1:].lower().partition("@")
            for_us = addressee in ("", message.get_bot().username.lower())
            return WrittenCommand(word, name, argument.strip(), for_us)
    return None


def mentions_us(message: Message) -> bool:
    return bool(_our_mentions(message))


def is_addressed(message: Message) -> bool:
    """Whether it is meant for us even with no command in it."""
    return is_private(message) or replies_to_us(message) or mentions_us(message)


def without_our_name(message: Message) -> str:
    text = message.text or ""
    for mention in _our_mentions(message):
        text = text.replace(mention, " ")
    return text.strip()


class When(filters.MessageFilter):
    """New messages that pass a test: never edits, channel posts or guest messages."""

    def __init__(self, test: Callable[[Message], object]) -> None:
        super().__init__()
        self._test = test

    def check_update(self, update: Update) -> bool:
        return update.message is not None and self.filter(update.message)

    def filter(self, message: Message) -> bool:
        return bool(self._test(message)) and not is_bystander(message)


def command(name: str) -> When:
    return When(lambda message: (found := command_of(message)) and found.name == name)


def _our_mentions(message: Message) -> list[str]:
    bot = message.get_bot()
    found = _entities(message, MessageEntity.MENTION, MessageEntity.TEXT_MENTION)
    return [
        text
        for entity, text in found.items()
        if (entity.user.id == bot.id if entity.user else text.lower() == bot.name.lower())
    ]


def _entities(message: Message, *types: str) -> dict[MessageEntity, str]:
    if message.forward_origin:  # someone else's words: a forwarded /forget must erase nothing
        return {}
    if message.caption:
        return message.parse_caption_entities(list(types))
    return message.parse_entities(list(types))
