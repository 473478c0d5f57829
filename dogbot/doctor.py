"""`dogbot doctor`: checks Telegram, Redis, the machine and the model, and says how to fix each."""

import argparse
import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Literal

import psutil
from redis.asyncio import Redis
from telegram import User, WebhookInfo
from telegram.error import TelegramError

from bot.api.polling import WEBHOOK_IS_SET
from bot.api.transport import Transport, check_token, make_bot
from bot.breed_photos import BreedPhotos
from bot.inbox.dispatcher import STILL_WAITING_SECONDS
from bot.inbox.queue import Inbox
from bot.storage import inbox_prefix
from core.errors import SetupError
from core.jobs import JobQueue
from core.logs import redact
from core.machine import GB, check_writable, core_count, free_bytes, memory_bytes
from core.redis import configuration, connect, disk_risk
from core.settings import Settings
from dogbot.processes.private_redis import data_folder, existing_redis
from dogbot.processes.redis_program import find_redis
lazy from inference.loading import describe

Finding = tuple[Literal["ok", "warn", "FAIL"], str]
"""The bot works despite a warning, but not despite a failure."""

_FULL_DISK_BYTES, _LOW_DISK_BYTES = 0.01 * GB, 0.5 * GB
_LOW_MEMORY_BYTES = 0.3 * GB
_JOBS_SERVER_BYTES = 0.3 * GB
_NEARLY_FULL_SHARE = 0.9


def main(args: argparse.Namespace, settings: Settings) -> int:
    return 0 if asyncio.run(_examine(settings)) else 1


async def _examine(settings: Settings) -> bool:
    healthy = True
    checks = {"Telegram": telegram, "Redis": redis, "Machine": machine, "Model and device": model}
    for title, check in checks.items():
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
    if webhook.url and not settings.webhook_url:
        return "FAIL", f"Telegram sends updates to {webhook.url}. {WEBHOOK_IS_SET}"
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
        folder = data_folder(settings)
        check_writable(folder, "DOGBOT_DATA_DIR")
        program = find_redis(settings.cache_dir) or "Valkey, which it will get from conda-forge"
        yield "ok", f"`dogbot run` will start {program}, with its data in {folder}."
        return
    prefix = inbox_prefix(live.namespace, live.bot_id or "")
    async with (
        connect(live.redis_url, live.namespace) as client,
        aclosing(Inbox(client, prefix)) as inbox,
    ):
        yield "ok", f"{live.redis_url} takes writes."
        yield _durability(await configuration(client, "append*", "maxmemory-policy"))
        async for finding in _redis_memory(client, "durable", wanted=0):
            yield finding
        _, oldest_update_seconds = await inbox.backlog()
    async with (
        connect(live.jobs_url, live.namespace) as client,
        aclosing(JobQueue(client, live.namespace)) as queue,
    ):
        yield _photo_privacy(await disk_risk(client), live)
        async for finding in _redis_memory(client, "jobs", wanted=_JOBS_SERVER_BYTES):
            yield finding
        async for finding in _workers(queue, oldest_update_seconds):
            yield finding


async def _redis_memory(client: Redis, role: str, wanted: float) -> AsyncIterator[Finding]:
    memory = await client.info("memory")
    used, limit = memory["used_memory"], memory["maxmemory"]
    usage = f"The {role} server uses {used / 1e6:.0f} MB of a maxmemory of {limit / 1e6:.0f} MB"
    if limit and used > _NEARLY_FULL_SHARE * limit:
        yield "FAIL", f"{usage}. Raise that."
    elif 0 < limit < wanted:
        yield (
            "warn",
            f"{usage}, so large files may wait or be refused. Allow {wanted / 1e6:.0f} MB.",
        )


def _durability(config: dict[str, str]) -> Finding:
    wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
    wrong = ", ".join(f"`{k} {v}`" for k, v in wanted.items() if config.get(k) != v)
    if not config:
        return "warn", f"It does not show its configuration. Make sure that it has {wrong}."
    if wrong:
        return "warn", f"It can lose updates. Configure it with {wrong}."
    return "ok", "An update is on disk before Telegram hears that it arrived."


def _photo_privacy(risk: str | None, settings: Settings) -> Finding:
    if risk is None:
        return "ok", "Photos wait in memory only."
    advice = 'Set DOGBOT_JOBS_REDIS_URL to a server with `appendonly no` and `save ""`.'
    if settings.allow_photos_on_disk:
        return "warn", f"Photos may reach a disk: their server {risk}. {advice}"
    return "warn", (
        f"The server for photos {risk}, so `dogbot run` will use a private one, "
        f"and `dogbot bot` and `dogbot worker` will not start. {advice}"
    )


async def _workers(queue: JobQueue, oldest_update_seconds: float) -> AsyncIterator[Finding]:
    models = list((await queue.workers()).values())
    names = ", ".join(sorted(set(models)))
    if not models:
        advice = "Wait for it to load its model, read its log, or start `dogbot worker`."
        if oldest_update_seconds > STILL_WAITING_SECONDS:
            waited = f"someone has waited for {oldest_update_seconds:.0f} s"
            yield "FAIL", f"No worker is ready, and {waited}. {advice}"
        else:
            yield "warn", f"No worker is ready. {advice}"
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


async def machine(settings: Settings) -> AsyncIterator[Finding]:
    BreedPhotos.of(settings)  # refuses a folder that is not there, as the bot would
    total = memory_bytes()
    free = min(total, psutil.virtual_memory().available)
    summary = f"{core_count()} cores, and {total / GB:.1f} GB of memory with {free / GB:.1f} free."
    if free < _LOW_MEMORY_BYTES:
        yield "warn", f"{summary} A large file can get a worker killed. Add memory."
    else:
        yield "ok", summary
    for folder in settings.data_dir, settings.cache_dir:
        free = free_bytes(folder)
        summary = f"The disk that holds {folder} has {free / GB:.2f} GB free."
        if free >= _LOW_DISK_BYTES:
            yield "ok", summary
        else:
            yield "FAIL" if free < _FULL_DISK_BYTES else "warn", f"{summary} Free some space."


async def model(settings: Settings) -> AsyncIterator[Finding]:
    for line in describe(settings):
        yield "ok", line
