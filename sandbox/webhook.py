"""Pushes updates to the bot's webhook until it takes them."""

import asyncio
import itertools
import re
import time
from collections import deque
from collections.abc import Awaitable

import aiohttp
from yarl import URL

from sandbox.loopback import is_loopback
from sandbox.protocol import ApiError, Json
from sandbox.switches import Switches
from sandbox.updates import Pending, UpdateQueue

MAX_RETRY_SECONDS = 60


class Webhook:
    def __init__(self, updates: UpdateQueue, switches: Switches) -> None:
        self.url = ""
        self.secret = ""
        self.failures = 0
        self._updates = updates
        self._switches = switches
        self._details: Json = {}
        self._replicas: itertools.cycle[str] | None = None
        self._session: aiohttp.ClientSession | None = None
        self._lines: dict[int, deque[Pending]] = {}
        self._senders: set[asyncio.Task[None]] = set()

    def spread_over(self, *urls: str) -> None:
        """Plays the load balancer behind the webhook's URL: each attempt goes to the next one."""
        self._replicas = itertools.cycle([_on_loopback(url) for url in urls])

    async def set(self, url: str, secret: str, max_connections: int) -> None:
        _on_loopback(url)
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", secret):
            raise ApiError(400, "secret token contains unallowed characters")
        # Replicas set it at the same moment, so nothing is awaited until the swap is complete.
        closing = self.delete()
        self.url, self.secret = url, secret
        self._details = {"max_connections": min(max(max_connections, 1), 100)}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=self._details["max_connections"]),
            headers={"X-Telegram-Bot-Api-Secret-Token": secret} if secret else None,
            timeout=aiohttp.ClientTimeout(sock_read=60),
        )
        self._updates.interrupt_poll()
        self._updates.forward = self._enqueue
        for item in self._updates.pending.values():
            self._enqueue(item)
        await closing

    def delete(self) -> Awaitable[object]:
        """Takes effect at once. Await the result to see its connections closed."""
        session, senders = self._session, list(self._senders)
        self.url, self._details, self._lines = "", {}, {}
        self._session = self._updates.forward = None
        for sender in senders:
            sender.cancel()
        closing = [session.close()] if session else []
        return asyncio.gather(*senders, *closing, return_exceptions=True)

    def info(self) -> Json:
        return {
            "url": self.url,
            "has_custom_certificate": False,
            "pending_update_count": len(self._updates.pending),
            **self._details,
        }

    def _enqueue(self, item: Pending) -> None:
        if item.line not in self._lines:
            self._lines[item.line] = deque()
            sender = asyncio.create_task(self._send_line(item.line))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        self._lines[item.line].append(item)

    async def _send_line(self, line: int) -> None:
        waiting = self._lines[line]
        while waiting:
            item, delay = waiting.popleft(), self._switches.first_webhook_retry
            update_id = item.update["update_id"]
            while update_id in self._updates.pending and time.monotonic() < item.expires:
                error = await self._post(item.update)
                if not error:
                    break
                self.failures += 1
                self._details.update(last_error_date=int(time.time()), last_error_message=error)
                await asyncio.sleep(delay)
                delay = min(2 * delay, MAX_RETRY_SECONDS)
            self._updates.confirm(update_id)
        del self._lines[line]

    async def _post(self, update: Json) -> str | None:
        """Returns what went wrong, if anything did."""
        assert self._session
        url = next(self._replicas) if self._replicas else self.url
        try:
            async with self._session.post(url, json=update, allow_redirects=False) as response:
                await response.read()
        except aiohttp.ClientError, TimeoutError:
            return "Connection failed"
        if response.status // 100 != 2:
            return f"Wrong response from the webhook: {response.status} {response.reason}"
        return None


def _on_loopback(url: str) -> str:
    if not url.startswith(("http://", "https://")) or not is_loopback(URL(url).host):
        raise ApiError(400, "bad webhook: the sandbox delivers to loopback addresses only")
    return url
