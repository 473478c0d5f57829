"""Opens the port that a setting names, and serves HTTP on it."""

import errno
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from core.errors import SetupError
from core.settings import Settings, variable


def listen(
    settings: Settings, host: str, port_setting: str, *, fixed: bool = False
) -> socket.socket:
    """A listening socket. Unless `fixed`, a default port that is taken gives way to another.

    A port that the operator chose does not, since something of theirs expects it.
    """
    port: int = getattr(settings, port_setting)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        may_move = not fixed and port_setting not in settings.model_fields_set
        if error.errno == errno.EADDRINUSE and may_move:
            return socket.create_server((host, 0), family=family)
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            f"Check the address, or set {variable(port_setting)} to a free port."
        ) from error


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
