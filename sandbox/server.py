"""The sandbox as a whole: Telegram's state, served on loopback."""

import secrets
import socket
from collections.abc import Callable
from typing import Self

from aiohttp import web
from yarl import URL

from sandbox.faults import Fault
from sandbox.gateway import Call, Gateway
from sandbox.groups import Group, GroupKind
from sandbox.loopback import add_browser_rules, is_loopback, refuse_other_sites
from sandbox.page import Page
from sandbox.people import User
from sandbox.spec import Spec
from sandbox.state import BOT_ID, TelegramState
from sandbox.switches import Switches
from sandbox.waiting import TIMEOUT_SECONDS

MAX_REQUEST_BYTES = 128 * 2**20


class Sandbox(TelegramState):
    """Give `url` and `token` to a bot, play people with `user` and `group`, await its answers."""

    def __init__(
        self,
        listener: socket.socket | None = None,
        switches: Switches | None = None,
        spec: Spec | None = None,
    ) -> None:
        """Without a `listener`, which must be on loopback, it takes a free port."""
        super().__init__(switches)
        self._listener = listener or socket.create_server(("127.0.0.1", 0))
        host, port = self._listener.getsockname()[:2]
        if not is_loopback(host):
            raise ValueError(f"the sandbox listens on loopback only, not on {host}")
        self.url = str(URL.build(scheme="http", host=host, port=port))
        """Both the Bot API's root and the chat page."""
        self.token = f"{BOT_ID}:{secrets.token_urlsafe(26)}"
        self._gateway = Gateway(self, self.token, spec)
        self.counts = self._gateway.counts
        """How often each method, or "download", has been called."""
        self.violations = self._gateway.violations
        """What broke the spec, in either direction."""
        app = web.Application(middlewares=[refuse_other_sites], client_max_size=MAX_REQUEST_BYTES)
        app.add_routes([*self._gateway.routes(), *Page(self).routes()])
        app.on_response_prepare.append(add_browser_rules)
        # No access log: each line would hold the token.
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)

    async def start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._listener, backlog=1024).start()

    async def stop(self) -> None:
        for fault in self._gateway.faults:
            fault.lift()
        self.updates.interrupt_poll()
        await self._runner.cleanup()
        await self.webhook.delete()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.stop()

    def user(self, name: str = "Ann", language: str | None = "en") -> User:
        return User(self, name, language)

    def group(
        self,
        owner: User,
        title: str = "Dog park",
        kind: GroupKind = "supergroup",
        with_bot: bool = True,
    ) -> Group:
        """Makes a group. With `with_bot` the bot joined long ago; without, `add_bot` adds it."""
        return Group(self, owner, title, kind, with_bot)

    def inject(self, fault: Fault) -> Fault:
        self._gateway.faults.append(fault)
        return fault

    def calls(self, method: str = "") -> list[Call]:
        """The latest calls, oldest first, of the methods whose names start so."""
        return [call for call in self._gateway.calls if call.method.startswith(method)]

    async def until[T](self, check: Callable[[], T | None], within: float = TIMEOUT_SECONDS) -> T:
        """Tries `check` after every call and message, and returns its first true value."""
        return await self.changed.until(check, "a condition in the sandbox", within)

    async def bot_listening(self, within: float = TIMEOUT_SECONDS) -> None:
        await self.changed.until(lambda: self.has_listener, "the bot to start", within)

    async def all_confirmed(self, within: float = TIMEOUT_SECONDS) -> None:
        await self.changed.until(
            lambda: not self.updates.pending, "the bot to confirm every update", within
        )
