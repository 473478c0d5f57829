"""`dogbot run`: Redis, a worker and the bot on one machine, and with no token the sandbox too."""

import argparse
import asyncio
import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from pydantic import SecretStr

from core.errors import SetupError
from core.ports import listen
from core.redis import connect, disk_risk
from core.settings import Settings
from dogbot.processes.private_redis import ROLES, RedisServer, data_folder, private_redis
from dogbot.processes.supervisor import Part, Supervisor
lazy from sandbox import Sandbox

log = logging.getLogger(__name__)

_WELCOME = """
No DOGBOT_TOKEN is set, so this is a sandbox. Chat with the bot in your browser:

    {url}

To put it on Telegram, send /newbot to @BotFather, save the token in a file named .env
as DOGBOT_TOKEN=..., and start again. Ctrl-C stops everything.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sandbox", action="store_true", help="serve the sandbox chat, even with a token"
    )


def main(args: argparse.Namespace, settings: Settings) -> None:
    if args.sandbox:
        settings = settings.model_copy(update={"token": None})
    elif settings.token is None and _is_a_service():
        raise SetupError(
            f"DOGBOT_TOKEN is not set, in the environment or in {Path('.env').absolute()}. "
            "Set it, or use `dogbot run --sandbox` if this service is meant to be a sandbox."
        )
    in_sandbox = settings.token is None
    if in_sandbox and settings.jobs_url:  # apart from the real data on the operator's servers
        settings = settings.model_copy(update={"namespace": f"{settings.namespace}-sandbox"})
    with ExitStack() as stack:
        servers: list[RedisServer] = []
        if roles := asyncio.run(_private_roles(settings)):
            redis = private_redis(data_folder(settings), settings.cache_dir, roles)
            private = stack.enter_context(redis)
            settings, servers = private.applied_to(settings), list(private.servers.values())
        asyncio.run((_serve_sandbox if in_sandbox else _serve)(settings, servers))


def _is_a_service() -> bool:
    """Whether systemd started us. A desktop's terminals inherit its variables too."""
    under_systemd = "INVOCATION_ID" in os.environ or "JOURNAL_STREAM" in os.environ
    return under_systemd and not any(map(os.isatty, (0, 1, 2)))


async def _private_roles(settings: Settings) -> list[str]:
    """The roles for which the operator names no server, or none that keeps photos off its disk."""
    if settings.jobs_url is None:
        return list(ROLES)
    roles = [] if settings.redis_url else ["durable"]
    async with connect(settings.jobs_url, settings.namespace) as redis:
        if not settings.allow_photos_on_disk and (risk := await disk_risk(redis)):
            level = logging.WARNING if settings.jobs_redis_url else logging.INFO
            log.log(level, "Your Redis %s, so photos will wait in a private one", risk)
            roles.append("jobs")
    return roles


async def _serve(settings: Settings, servers: Sequence[RedisServer]) -> None:
    # The bot stops first, since it needs the worker to finish the photos in hand.
    parts = [Part("bot", settings), Part("worker", settings.without_secrets())]
    await Supervisor(parts, servers).run()


async def _serve_sandbox(settings: Settings, servers: Sequence[RedisServer]) -> None:
    async with Sandbox(listen(settings, "127.0.0.1", "sandbox_port")) as sandbox:
        print(_WELCOME.format(url=sandbox.url), flush=True)
        address = {"token": SecretStr(sandbox.token), "api_url": sandbox.url, "webhook_url": None}
        await _serve(settings.model_copy(update=address), servers)
