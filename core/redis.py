"""Connections to Redis that outlast its restarts, and calls to our Lua scripts."""

import asyncio
import hashlib
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import AbstractBackoff

from core.errors import SetupError, TransientError
from core.logs import redact
from core.tasks import cancel

log = logging.getLogger(__name__)

FORMAT = 1
"""The version of what we store. docs/redis-data.md describes it."""

Argument = str | bytes | int

_START_PATIENCE = 3
_CONNECTIONS = 16
_RETRY_SECONDS = 0.25


class _Patience(AbstractBackoff):
    """A short pause before each new try, and a line in the log now and then."""

    _warned = float("-inf")

    def compute(self, failures: int) -> float:
        if failures > 1 and time.monotonic() - _Patience._warned > 30:
            _Patience._warned = time.monotonic()
            log.warning("Redis does not answer. Waiting for it")
        return _RETRY_SECONDS if failures > 1 else 0


def _is_outage(error: Exception) -> bool:
    silent = isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError)
    return silent and not isinstance(error, exceptions.AuthenticationError)


async def _check_server(redis: Redis, namespace: str) -> None:
    deadline = time.monotonic() + _START_PATIENCE
    while True:
        try:
            version = str((await redis.info("server"))["redis_version"])
            if int(version.split(".")[0]) < 7:
                raise SetupError(f"Redis {version} is too old. Use Redis 7.0 or newer, or Valkey.")
            stored = await redis.set(f"{namespace}:format", FORMAT, nx=True, get=True)
            break
        except exceptions.ConnectionError as error:
            loading = isinstance(error, exceptions.BusyLoadingError)
            if not loading and (not _is_outage(error) or time.monotonic() > deadline):
                raise
            await asyncio.sleep(_RETRY_SECONDS)
    if stored not in (None, str(FORMAT)):
        raise SetupError(
            f"Redis holds data of format {stored!s}, and this dogbot reads format {FORMAT}. "
            "Upgrade dogbot, or set another DOGBOT_NAMESPACE."
        )


@asynccontextmanager
async def connect(url: str | None, namespace: str, *, text: bool = False) -> AsyncIterator[Redis]:
    """A client of a server that answers now. Its calls wait out any later outage."""
    if url is None:
        raise SetupError("Set DOGBOT_REDIS_URL, or use `dogbot run`, which starts its own Redis.")
    try:
        async with Redis.from_url(url, decode_responses=True, socket_timeout=5) as impatient:
            await _check_server(impatient, namespace)
    except (exceptions.RedisError, ValueError) as error:
        raise (TransientError if _is_outage(error) else SetupError)(
            redact(f"Cannot use Redis at {url} ({str(error).rstrip('.')}). ")
            + "Start it, or correct DOGBOT_REDIS_URL and DOGBOT_JOBS_REDIS_URL."
        ) from error
    pool = BlockingConnectionPool.from_url(
        url,
        max_connections=_CONNECTIONS,
        timeout=None,
        socket_timeout=10,
        retry=Retry(_Patience(), retries=-1),
        decode_responses=text,
    )
    async with Redis.from_pool(pool) as redis:
        yield redis


def _will_pass(error: Exception) -> bool:
    """Whether the server is full, busy or failing over, as against refusing this very call."""
    return isinstance(error, exceptions.OutOfMemoryError | exceptions.ReadOnlyError) or str(
        error
    ).startswith(("MISCONF", "BUSY"))


class Script:
    """The functions that Lua files put in their table `calls`. Their keys start with `prefix`.

    Calls that are made at about the same time travel together, so a busy process needs few round
    trips and the server few writes to disk. After a lost connection a call may run twice.
    """

    def __init__(self, redis: Redis, prefix: str, *files: Path) -> None:
        self.redis = redis
        self.prefix = prefix
        parts = (Path(__file__).with_name("redis.lua"), *files)
        self._source = "".join(part.read_text("utf-8") for part in parts)
        self._source += "return calls[ARGV[2]](unpack(ARGV, 3))"
        self._digest = hashlib.sha1(self._source.encode(), usedforsecurity=False).hexdigest()
        self._queued: list[tuple[tuple[Argument, ...], asyncio.Future[Any]]] = []
        self._sender: asyncio.Task[None] | None = None

    async def __call__(self, function: str, *arguments: Argument) -> Any:  # noqa: ANN401
        while True:
            reply = asyncio.get_running_loop().create_future()
            self._queued.append(((function, *arguments), reply))
            if self._sender is None or self._sender.done():
                self._sender = asyncio.create_task(self._send())
            try:
                return await reply
            except exceptions.NoScriptError:
                await self.redis.script_load(self._source)
            except exceptions.ResponseError as error:
                if not _will_pass(error):
                    raise
                log.warning("Redis refuses to write. Waiting for it", extra={"reason": error})
                await asyncio.sleep(2)

    async def aclose(self) -> None:
        self._queued.clear()
        if self._sender is not None:
            await cancel([self._sender])

    async def _send(self) -> None:
        while self._queued:
            batch, self._queued = self._queued, []
            pipeline = self.redis.pipeline(transaction=False)
            for arguments, _ in batch:
                pipeline.evalsha(self._digest, 0, self.prefix, *arguments)
            try:
                results = await pipeline.execute(raise_on_error=False)
            except Exception as error:
                results = [error] * len(batch)
            for (_, reply), result in zip(batch, results, strict=True):
                if reply.cancelled():
                    continue
                if isinstance(result, Exception):
                    reply.set_exception(result)
                else:
                    reply.set_result(result)
