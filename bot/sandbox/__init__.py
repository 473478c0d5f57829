"""A local Bot API server with a chat page, for trying the bot and for testing it."""

from bot.sandbox import media
from bot.sandbox.chats import Chat, Group
from bot.sandbox.faults import Fault
from bot.sandbox.messages import Message
from bot.sandbox.people import User
from bot.sandbox.server import Sandbox
from bot.sandbox.spec import Spec
from bot.sandbox.switches import Switches

__all__ = ["Chat", "Fault", "Group", "Message", "Sandbox", "Spec", "Switches", "User", "media"]
