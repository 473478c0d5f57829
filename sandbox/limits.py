"""Telegram's send limits, enforced when the `send_limits` switch is on."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable

from sandbox.protocol import ApiError
from sandbox.switches import Switches

PER_GROUP_MINUTE = 20
PER_SECOND = 30


class SendLimits:
    def __init__(self, switches: Switches, clock: Callable[[], float] = time.monotonic) -> None:
        self._switches = switches
        self._clock = clock
        self._overall: deque[float] = deque(maxlen=PER_SECOND)
        self._groups: defaultdict[int, deque[float]] = defaultdict(
            lambda: deque(maxlen=PER_GROUP_MINUTE)
        )
        self._rested_at: dict[int, float] = {}

    def spend(self, chat_id: int) -> None:
        """Counts one message, or refuses it with a 429."""
        if not self._switches.send_limits:
            return
        now = self._clock()
        windows = [(self._overall, 1)] + ([(self._groups[chat_id], 60)] if chat_id < 0 else [])
        rested_at = max(self._rested_at.get(chat_id, now), now) + 1
        waits = [sent[0] + span - now for sent, span in windows if len(sent) == sent.maxlen]
        wait = max([rested_at - (now + self._switches.chat_burst), *waits])
        if wait > 0:
            raise ApiError.flood(math.ceil(wait))
        self._rested_at[chat_id] = rested_at
        for sent, _ in windows:
            sent.append(now)
