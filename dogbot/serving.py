"""What `dogbot bot` and `dogbot worker` both do first."""

import resource

from core.errors import SetupError


def require_redis(url: str | None) -> str:
    if url is None:
        raise SetupError(
            "DOGBOT_REDIS_URL is not set. Set it to the Redis that the bot and its workers share, "
            "or use `dogbot run`, which starts its own."
        )
    return url


def forbid_core_dumps() -> None:
    """A crash would otherwise write the photos in memory to a disk."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
