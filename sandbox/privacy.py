"""Which messages Telegram lets the bot see."""

from sandbox.chats import Message
from sandbox.groups import Group


def reaches_bot(message: Message) -> bool:
    """Whether the bot gets a message of a chat that it is in."""
    chat = message.chat
    if message.sender["is_bot"] and "sender_chat" not in message.extras:
        return False
    if not isinstance(chat, Group) or not _in_privacy_mode(chat):
        return True
    switches = chat.state.switches
    is_service = not message.text and not message.media
    if is_service or "via_bot" in message.extras or _replies_to_bot(message):
        return True
    if _commands_bot(message, chat) and (not message.media or switches.command_in_caption):
        return True
    mentions_pass = switches.mention_in_caption if message.media else switches.mention_in_text
    return mentions_pass and _mentions_bot(message)


def shows_target(message: Message) -> bool:
    """Whether the bot also gets the message that this one replies to."""
    chat, target = message.chat, message.reply_to
    if not isinstance(chat, Group) or not _in_privacy_mode(chat) or not target:
        return True
    if target.from_bot or target.update:
        return True
    if chat.type == "group":
        return chat.state.switches.reply_target_in_groups
    return chat.state.switches.reply_target_in_supergroups


def summons_guest(message: Message) -> bool:
    """Whether the bot gets a guest query for a message of a chat that it is not in."""
    return (
        message.chat.state.switches.guest_mode
        and not message.chat.protected
        and "via_bot" not in message.extras
        and (_mentions_bot(message) or _replies_to_bot(message))
    )


def _in_privacy_mode(group: Group) -> bool:
    return group.privacy_mode and group.bot_status != "administrator"


def _replies_to_bot(message: Message) -> bool:
    return message.reply_to is not None and message.reply_to.from_bot


def _mentions_bot(message: Message) -> bool:
    return message.chat.state.mention in map(str.lower, message.body.marked("mention"))


def _commands_bot(message: Message, group: Group) -> bool:
    commands = message.body.marked("bot_command")
    if not commands or not message.text.startswith(commands[0]):
        return False
    if "@" in commands[0]:
        return commands[0].lower().endswith(group.state.mention)
    return group.bot_posted_last
