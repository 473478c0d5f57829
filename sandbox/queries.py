"""Button presses, inline queries and guest queries: each is answered once, and in time."""

import secrets
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from sandbox.chats import Message
from sandbox.protocol import ApiError, Json
from sandbox.waiting import Signal

MAX_KEPT = 10_000


@dataclass(eq=False, slots=True)
class Query:
    kind: str
    deadline: float
    message: Message | None = None
    id: str = field(default_factory=lambda: str(secrets.randbits(63)))
    answer: Json | None = None
    answered: Signal = field(default_factory=Signal)

    async def wait(self, within: float) -> Json:
        return await self.answered.until(
            lambda: self.answer, f"the answer to a {self.kind} query", within
        )


class Queries:
    def __init__(self) -> None:
        self._open: OrderedDict[str, Query] = OrderedDict()
        self._cache: OrderedDict[tuple[int | None, str, str], tuple[float, Json]] = OrderedDict()

    def open(self, kind: str, seconds: float, message: Message | None = None) -> Query:
        query = Query(kind, time.monotonic() + seconds, message)
        self._open[query.id] = query
        if len(self._open) > MAX_KEPT:
            self._open.popitem(last=False)
        return query

    def settle(self, kind: str, params: Json) -> Query:
        query = self._open.pop(params[f"{kind}_query_id"], None)
        if not query or query.kind != kind or query.deadline < time.monotonic():
            raise ApiError(
                400, "query is too old and response timeout expired or query ID is invalid"
            )
        query.answer = params
        query.answered.fire()
        return query

    def cache(self, user_id: int, text: str, offset: str, answer: Json) -> None:
        """Unless an inline answer is personal, everyone who types the same gets it."""
        owner = user_id if answer.get("is_personal") else None
        expires = time.monotonic() + answer.get("cache_time", 300)
        self._cache[owner, text, offset] = (expires, answer)
        if len(self._cache) > MAX_KEPT:
            self._cache.popitem(last=False)

    def cached(self, user_id: int, text: str, offset: str) -> Json | None:
        for owner in (user_id, None):
            expires, answer = self._cache.get((owner, text, offset), (0, None))
            if expires > time.monotonic():
                return answer
        return None
