"""A local Bot API server with a chat page, for trying the bot and for testing it."""

from sandbox import media
from sandbox.chats import Chat, Message
from sandbox.faults import Fault
from sandbox.groups import Group
from sandbox.people import User
from sandbox.server import Sandbox
from sandbox.spec import Spec
from sandbox.switches import Switches

__all__ = ["Chat", "Fault", "Group", "Message", "Sandbox", "Spec", "Switches", "User", "media"]
