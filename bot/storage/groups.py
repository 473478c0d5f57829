"""Groups' settings, kept while the bot is a member and for a while after."""

from datetime import timedelta

from bot.storage.records import GroupSettings
from core.redis import Script

# Removing the bot and adding it again is how a group takes up a change of privacy mode.
DAYS_AFTER_LEAVING = 30


class Groups:
    def __init__(self, script: Script) -> None:
        self._script = script

    async def settings(self, chat_id: int) -> GroupSettings:
        names = list(GroupSettings.model_fields)
        stored = zip(names, await self._script("read_group", chat_id, *names), strict=True)
        return GroupSettings(**{name: value.decode() for name, value in stored if value})

    async def set_automatic(self, chat_id: int, *, on: bool) -> None:
        await self._script("set_group_field", chat_id, "automatic", int(on))

    async def set_language(self, chat_id: int, code: str | None) -> None:
        await self._script("set_group_field", chat_id, "language", code or "")

    async def was_greeted(self, chat_id: int) -> bool:
        return any(await self._script("read_group", chat_id, "greeted"))

    async def mark_greeted(self, chat_id: int) -> None:
        await self._script("set_group_field", chat_id, "greeted", 1)

    async def move(self, old_id: int, new_id: int) -> None:
        """Follows an upgrade to a supergroup. Both chats announce that, so it is safe to repeat."""
        await self._script("move_group", old_id, new_id)

    async def note_membership(self, chat_id: int, update_id: int) -> None:
        await self._script("set_group_field", chat_id, "membership", update_id)

    async def join(self, chat_id: int, *, privacy_mode: bool) -> None:
        await self._script("join_group", chat_id, int(privacy_mode))

    async def leave(self, chat_id: int) -> None:
        seconds = int(timedelta(days=DAYS_AFTER_LEAVING).total_seconds())
        await self._script("leave_group", chat_id, seconds)
