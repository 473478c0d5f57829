"""Bounds how many handlers one process runs at once."""

import asyncio


class Slots:
    def __init__(self, count: int) -> None:
        self._count = count
        self._held: set[Slot] = set()
        self._freed = asyncio.Event()

    async def wait_for_free(self) -> int:
        """Returns how many slots are free, once any is."""
        while len(self._held) >= self._count:
            self._freed.clear()
            await self._freed.wait()
        return self._count - len(self._held)


class Slot:
    """One handler's place. It gives that up while it waits for a worker."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self.hold()

    def hold(self) -> None:
        """Takes the place at once, even past the count: begun work comes before new work."""
        self._slots._held.add(self)

    def release(self) -> None:
        self._slots._held.discard(self)
        self._slots._freed.set()
