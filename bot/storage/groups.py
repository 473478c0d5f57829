"""Groups' settings, kept for as long as the bot is a member."""

from bot.storage.records import GroupSettings
from core.redis import Script


class Groups:
    def __init__(self, script: Script) -> None:
        self._script = script

    async def settings(self, chat_id: int) -> GroupSettings:
        automatic, language = await self._script("read_group", chat_id, "automatic", "language")
        return GroupSettings(automatic=automatic == b"1", language=language or None)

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

    async def erase(self, chat_id: int) -> None:
        await self._script("erase_group", chat_id)
