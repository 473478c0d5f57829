"""Opens the port that a setting names."""

import errno
import socket

from core.errors import SetupError
from core.settings import Settings, variable


def listen(settings: Settings, host: str, port_setting: str) -> socket.socket:
    """A listening socket. A default port that is taken gives way to a free one.

    A port that the operator chose does not, since something of theirs expects it.
    """
    port: int = getattr(settings, port_setting)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and port_setting not in settings.model_fields_set:
            return socket.create_server((host, 0), family=family)
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            f"Check the address, or set {variable(port_setting)} to a free port."
        ) from error
