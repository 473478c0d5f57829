"""Converts Redis data of format 1, in which all bots of a namespace shared what they remembered."""

import json
import logging
from collections.abc import Sequence
from contextlib import aclosing
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.client import Pipeline

from bot.inbox.intake import people_in
from bot.inbox.queue import Inbox
from bot.storage import inbox_prefix, storage_prefix
from bot.storage.compaction import Compaction
from bot.storage.packing import pack
from bot.storage.records import SavedResult
from core.redis import FORMAT

log = logging.getLogger(__name__)

_LOCK_SECONDS = 30
_BATCH = 500


async def migrate(redis: Redis, namespace: str, own_bot_id: str) -> None:
    """Converts the namespace, if it needs that. If cut short, it goes on at the next start."""
    format_key, old_prefix = f"{namespace}:format", f"{namespace}:chat:v1:"
    if await redis.get(format_key) != b"1":
        return
    log.info("Converting the data in Redis to format %d, once", FORMAT)
    async with redis.lock(f"{namespace}:migration", _LOCK_SECONDS, thread_local=False) as lock:
        bot_ids = await _bots_of(redis, namespace) or [own_bot_id]
        prefixes = [storage_prefix(namespace, bot_id) for bot_id in bot_ids]
        cursor = None
        while cursor != 0:
            cursor, keys = await redis.scan(cursor or 0, f"{old_prefix}*", _BATCH)
            names = [_text(key).removeprefix(old_prefix) for key in keys]
            await _convert(redis, old_prefix, [n for n in names if n != "corrections"], prefixes)
            await lock.reacquire()
        for bot_id in bot_ids:
            prefix = inbox_prefix(namespace, bot_id)
            async with aclosing(Inbox(redis, prefix)) as inbox:
                async for item, _ in redis.zscan_iter(f"{prefix}arrivals"):
                    await _index_item(redis, inbox, prefix, _text(item))
                    await lock.reacquire()
            await Compaction(redis, prefix).request()
        await redis.set(format_key, FORMAT)


async def _bots_of(redis: Redis, namespace: str) -> list[str]:
    """The bots that have used the namespace. Each has a stream of chats, which is never deleted."""
    streams = redis.scan_iter(f"{inbox_prefix(namespace, '*')}chats", 10 * _BATCH, "stream")
    return sorted({_text(key).split(":")[-2] async for key in streams})


async def _convert(
    redis: Redis, old_prefix: str, names: list[str], prefixes: Sequence[str]
) -> None:
    """Moves keys to each of `prefixes`. Format 1 does not say which bot a key is from."""
    reads = redis.pipeline(transaction=False)
    for name in names:
        reads.pexpiretime(old_prefix + name)
        if name.startswith(("history:", "traces:")):
            reads.zrange(old_prefix + name, 0, -1, withscores=True)
        elif name.startswith("result:"):
            reads.hgetall(old_prefix + name)
        else:
            reads.exists(old_prefix + name)
    replies = await reads.execute()

    writes = redis.pipeline()
    for name, expiry, value in zip(names, replies[::2], replies[1::2], strict=True):
        kind = name.partition(":")[0]
        # Which results an answer showed is now read from its buttons, so `said` has no successor.
        for prefix in prefixes if value and kind != "said" else ():
            if kind == "result":
                _write_result(writes, prefix, value, expiry, corrections=prefix == prefixes[0])
            elif kind in ("history", "traces"):
                start = old_prefix + ("result:" if kind == "history" else "")
                writes.zadd(prefix + name, {_text(k).removeprefix(start): s for k, s in value})
                writes.pexpireat(prefix + name, expiry)
            else:
                writes.copy(old_prefix + name, prefix + name, replace=True)
        writes.delete(old_prefix + name)
    await writes.execute()


def _write_result(
    writes: Pipeline, prefix: str, fields: dict[bytes, bytes], expiry: int, *, corrections: bool
) -> None:
    """A correction is in the counts once, so only one bot's copy of a result may carry it."""
    result = SavedResult.model_validate_json(fields[b"result"])
    writes.set(f"{prefix}result:{result.id}", pack(result), pxat=expiry)
    kept = (b"card:", b"correction:") if corrections else (b"card:",)
    for field, value in fields.items():
        if field.startswith(kept):
            writes.hset(f"{prefix}extras:{result.id}", field, value)
            writes.pexpireat(f"{prefix}extras:{result.id}", expiry)


async def _index_item(redis: Redis, inbox: Inbox, prefix: str, item: str) -> None:
    """Lets /forget find an update that was waiting before the upgrade."""
    if update := await redis.hget(f"{prefix}item:{item}", f"update:{item.partition('-')[0]}"):
        await inbox.index(item, people_in(json.loads(update)))


def _text(value: Any) -> str:  # noqa: ANN401
    return str(value.decode())
