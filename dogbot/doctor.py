"""`dogbot doctor`: checks the token, Redis, the model and the device, and says how to fix each."""

import argparse
import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Literal

from redis.asyncio import Redis
from redis.exceptions import ResponseError
from telegram import User, WebhookInfo
from telegram.error import TelegramError

from bot.api.transport import Transport, check_token, make_bot
from core.errors import SetupError
from core.jobs import JobQueue
from core.logs import redact
from core.redis import connect
from core.settings import Settings
from dogbot.private_redis import data_folder, existing_redis
from dogbot.redis_program import find_redis

Finding = tuple[Literal["ok", "warn", "FAIL"], str]
"""The bot works despite a warning, but not despite a failure."""


def main(args: argparse.Namespace, settings: Settings) -> int:
    return 0 if asyncio.run(_examine(settings)) else 1


async def _examine(settings: Settings) -> bool:
    healthy = True
    for title, check in ("Telegram", telegram), ("Redis", redis), ("Model and device", model):
        print(title)
        try:
            async for finding in check(settings):
                healthy &= _show(finding)
        except SetupError as error:
            healthy &= _show(("FAIL", str(error)))
    return healthy


def _show(finding: Finding) -> bool:
    mark, text = finding
    print(f"  {mark:4}  {redact(text)}", flush=True)
    return mark != "FAIL"


async def telegram(settings: Settings) -> AsyncIterator[Finding]:
    async with Transport(settings.api_url) as transport:
        bot = make_bot(settings, transport)
        await check_token(bot, settings)
        yield "ok", f"The token is @{bot.username}'s."
        for finding in _botfather(bot.bot):
            yield finding
        try:
            yield _delivery(settings, await bot.get_webhook_info())
        except TelegramError as error:
            yield "warn", f"Could not ask about the webhook ({error.message}). Try again."


def _botfather(me: User) -> list[Finding]:
    switches = [
        (
            me.can_join_groups,
            "It can be added to groups.",
            "It cannot be added to groups. Send /setjoingroups to @BotFather and choose Enable.",
        ),
        (
            me.can_read_all_group_messages,
            "Privacy mode is off.",
            (
                "Privacy mode is on, so in groups it misses mentions, captions and plain photos. "
                "Send /setprivacy to @BotFather, choose Disable, and add it to its groups again."
            ),
        ),
        (
            me.supports_inline_queries,
            "Inline mode is on.",
            (
                "Inline mode is off, so sharing and breed search do not work. "
                "Send /setinline to @BotFather."
            ),
        ),
        (
            me.supports_guest_queries,
            "Guest mode is on.",
            (
                "Guest mode is off, so it answers only in chats that it has joined. "
                "Turn it on in the bot's settings at @BotFather."
            ),
        ),
    ]
    return [("ok", good) if is_set else ("warn", advice) for is_set, good, advice in switches]


def _delivery(settings: Settings, webhook: WebhookInfo) -> Finding:
    waiting = f"{webhook.pending_update_count} updates wait at Telegram"
    if webhook.url and webhook.url != settings.webhook_url:
        return "warn", (
            f"Telegram sends updates to {webhook.url}, and starting this bot ends that. "
            "To keep it, set DOGBOT_WEBHOOK_URL to that address."
        )
    if settings.webhook_url and not webhook.url:
        return "warn", "The webhook is not registered yet. Start the bot, which does that."
    # Telegram goes on reporting an error long after it has passed.
    if webhook.last_error_message and webhook.pending_update_count:
        return "FAIL", (
            f"{waiting}, which cannot deliver them ({webhook.last_error_message}). Check that the "
            f"bot runs, and that your proxy forwards to its port {settings.webhook_port}."
        )
    return "ok", f"Updates come by {'webhook' if webhook.url else 'polling'}; {waiting}."


async def redis(settings: Settings) -> AsyncIterator[Finding]:
    live = existing_redis(settings)
    if live is None:
        for finding in _private_servers(settings):
            yield finding
        return
    async with connect(live.redis_url, live.namespace) as client:
        yield "ok", f"{live.redis_url} answers."
        yield _durability(await _configuration(client))
    async with (
        connect(live.jobs_redis_url or live.redis_url, live.namespace) as client,
        aclosing(JobQueue(client, live.namespace)) as queue,
    ):
        yield _forgetfulness(await _configuration(client))
        async for finding in _workers(queue):
            yield finding


def _private_servers(settings: Settings) -> list[Finding]:
    folder = data_folder(settings)
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        return [("FAIL", f"Cannot write to {folder}. Set DOGBOT_DATA_DIR to a folder of yours.")]
    program = find_redis(settings.cache_dir) or "Valkey, which it will get from conda-forge"
    return [("ok", f"`dogbot run` will start {program}, with its data in {folder}.")]


async def _configuration(client: Redis) -> dict[str, str]:
    """Empty where the server keeps it to itself, as hosted ones do."""
    with suppress(ResponseError):
        found = await client.config_get("appendonly", "appendfsync", "save", "maxmemory*")
        return {str(name): str(value) for name, value in found.items()}
    return {}


def _durability(config: dict[str, str]) -> Finding:
    wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
    wrong = ", ".join(f"`{k} {v}`" for k, v in wanted.items() if config.get(k) != v)
    if not config:
        return "warn", f"It does not show its configuration. Make sure that it has {wrong}."
    if wrong:
        return "warn", f"It can lose updates. Configure it with {wrong}."
    return "ok", "An update is on disk before Telegram hears that it arrived."


def _forgetfulness(config: dict[str, str]) -> Finding:
    if config.get("appendonly") == "no" and config.get("save") == "":
        return "ok", "Photos wait in memory only."
    return "warn", (
        "Photos may reach a disk. Set DOGBOT_JOBS_REDIS_URL to a second server "
        'with `appendonly no` and `save ""`.'
    )


async def _workers(queue: JobQueue) -> AsyncIterator[Finding]:
    models = list((await queue.workers()).values())
    names = ", ".join(sorted(set(models)))
    if not models:
        yield "warn", "No worker is ready. Wait for it to load its model, or start `dogbot worker`."
    elif len(set(models)) > 1:
        yield "warn", f"Workers run different models ({names}). Give them one DOGBOT_MODEL."
    else:
        yield "ok", f"Workers ready: {len(models)}, with {names}."
    if records := await queue.given_up():
        advice = "The workers' logs from that time say why."
        yield (
            "warn",
            f"Photos given up: {len(records)}, the last at {records[0].time:%c %Z}. {advice}",
        )


async def model(settings: Settings) -> AsyncIterator[Finding]:
    from inference.loading import describe

    for line in describe(settings):
        yield "ok", line
