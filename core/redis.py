"""Connections to Redis that outlast its restarts and failovers, and calls to our Lua scripts."""

import asyncio
import hashlib
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import ExponentialBackoff

from core.errors import SetupError, TransientError
from core.logs import redact
from core.settings import Settings
from core.tasks import cancel

log = logging.getLogger(__name__)

FORMAT = 2
"""The version of what we store. docs/redis-data.md describes it."""

Argument = str | bytes | int

_START_SECONDS = 3
_CONNECTIONS = 16
_RETRY_SECONDS = 0.25
_REFUSAL_RETRY_SECONDS = 1
_WARNING_INTERVAL_SECONDS = 30
_PROBE_SECONDS = 3
_CALL_SECONDS = 5
_NO_ANSWER = "does not answer"


class RedisUnavailableError(Exception):
    """Redis did not take a call in time."""


def _passing_fault(error: Exception) -> str | None:
    """What is wrong with the server, in words. None where trying the call again cannot help."""
    text = str(error)
    if isinstance(error, exceptions.AuthenticationError):
        return None
    if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
        return _NO_ANSWER
    if isinstance(error, exceptions.OutOfMemoryError):
        return "is out of memory: it has reached its maxmemory"
    if text.startswith("MISCONF"):
        return "cannot write to its disk, which may be full"
    if isinstance(error, exceptions.ReadOnlyError | exceptions.MasterDownError) or text.startswith(
        ("UNBLOCKED", "NOREPLICAS")
    ):
        return "is read-only, as after a failover"
    return "is busy with a script" if text.startswith("BUSY") else None


class _FaultLog:
    """Warns of a server's faults, but not of each retry, nor of one dropped connection."""

    def __init__(self) -> None:
        self._failed_at = self._warned_at = float("-inf")

    def should_retry(self, error: Exception) -> bool:
        if (fault := _passing_fault(error)) is None:
            return False
        now = time.monotonic()
        lasting = fault != _NO_ANSWER or now - self._failed_at < _WARNING_INTERVAL_SECONDS
        if lasting and now - self._warned_at > _WARNING_INTERVAL_SECONDS:
            self._warned_at = now
            log.warning("Redis %s. Waiting for it", fault)
        self._failed_at = now
        return True


async def _check_server(redis: Redis, namespace: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            version = str((await redis.info("server"))["redis_version"])
            if int(version.split(".")[0]) < 7:
                raise SetupError(f"Redis {version} is too old. Use Redis 7.0 or newer, or Valkey.")
            stored = await redis.set(f"{namespace}:format", FORMAT, nx=True, get=True)
            break
        except exceptions.ConnectionError as error:
            loading = isinstance(error, exceptions.BusyLoadingError)
            if not loading and (not _passing_fault(error) or time.monotonic() > deadline):
                raise
            await asyncio.sleep(_RETRY_SECONDS)
    if stored not in (None, *map(str, range(1, FORMAT + 1))):
        raise SetupError(
            f"Redis holds data of format {stored!s}, and this dogbot reads up to {FORMAT}. "
            "Upgrade dogbot, or set another DOGBOT_NAMESPACE."
        )


@asynccontextmanager
async def connect(url: str | None, namespace: str) -> AsyncIterator[Redis]:
    """A client of a server that takes writes now. Its calls wait out any later fault."""
    if url is None:
        raise SetupError("Set DOGBOT_REDIS_URL, or use `dogbot run`, which starts its own Redis.")
    try:
        async with Redis.from_url(url, decode_responses=True, socket_timeout=5) as without_retries:
            await _check_server(without_retries, namespace)
    except (exceptions.RedisError, ValueError) as error:
        fault = _passing_fault(error)
        if fault not in (None, _NO_ANSWER):
            raise TransientError(redact(f"Redis at {url} {fault}.")) from error
        raise (TransientError if fault else SetupError)(
            redact(f"Cannot use Redis at {url} ({str(error).rstrip('.')}). ")
            + "Start it, or correct DOGBOT_REDIS_URL and DOGBOT_JOBS_REDIS_URL."
        ) from error
    # Each retry is on a new connection, which after a failover leads to the new primary.
    retry = Retry(
        ExponentialBackoff(cap=_RETRY_SECONDS),
        retries=-1,
        supported_errors=(exceptions.RedisError,),
        is_retryable=_FaultLog().should_retry,
    )
    pool = BlockingConnectionPool.from_url(
        url, max_connections=_CONNECTIONS, timeout=None, socket_timeout=10, retry=retry
    )
    async with Redis.from_pool(pool) as redis:
        yield redis


async def configuration(redis: Redis, *names: str) -> dict[str, str]:
    """These settings of the server. Empty where it hides them, as hosted servers do."""
    with suppress(exceptions.ResponseError):
        return {str(name): str(value) for name, value in (await redis.config_get(*names)).items()}
    return {}


async def disk_risk(redis: Redis) -> str | None:
    """How what this server holds could reach a disk, in words. None if it cannot."""
    config = await configuration(redis, "appendonly", "save")
    if not config:
        return "does not show whether it saves to disk"
    if config.get("appendonly") != "no" or config.get("save"):
        return "saves to disk"
    if (await redis.info("replication"))["connected_slaves"]:
        return "has replicas, which may save to disk"
    return None


@asynccontextmanager
async def connect_for_jobs(settings: Settings) -> AsyncIterator[Redis]:
    """Connects to the jobs server, but not to one that may put photos on a disk unbidden."""
    async with connect(settings.jobs_url, settings.namespace) as redis:
        if not settings.allow_photos_on_disk and (risk := await disk_risk(redis)):
            raise SetupError(
                redact(f"Photos would wait in Redis at {settings.jobs_url}, which {risk}. ")
                + 'Set DOGBOT_JOBS_REDIS_URL to a server with `appendonly no` and `save ""`, '
                "or set DOGBOT_ALLOW_PHOTOS_ON_DISK=true."
            )
        yield redis


class Script:
    """Calls the functions that Lua files put in their table `calls`. Keys start with `prefix`.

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
        self._queued: dict[asyncio.Future[Any], tuple[Argument, ...]] = {}
        self._sender: asyncio.Task[None] | None = None
        self._faults = _FaultLog()
        self._unavailable_until = 0.0

    async def __call__(self, function: str, *arguments: Argument) -> Any:  # noqa: ANN401
        """Calls a function, and waits for as long as the server is away or refuses writes."""
        while True:
            try:
                return await self._call_once(function, *arguments)
            except exceptions.ResponseError as error:
                if not self._faults.should_retry(error):
                    raise
                await asyncio.sleep(_REFUSAL_RETRY_SECONDS)

    async def call_with_timeout(self, function: str, *arguments: Argument) -> Any:  # noqa: ANN401
        """Calls a function or raises RedisUnavailableError: at once, if a call just timed out."""
        if time.monotonic() < self._unavailable_until:
            raise RedisUnavailableError
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                return await self(function, *arguments)
        except TimeoutError:
            self._unavailable_until = time.monotonic() + _CALL_SECONDS
            raise RedisUnavailableError from None

    async def write_fault(self) -> str | None:
        """Tries a write. Returns what is wrong with the server, in words, or None."""
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self._call_once("probe")
        except TimeoutError:
            return _NO_ANSWER
        except exceptions.RedisError as error:
            return _passing_fault(error) or f"refuses a write: {error}"
        return None

    async def aclose(self) -> None:
        self._queued.clear()
        if self._sender is not None:
            await cancel([self._sender])

    async def _call_once(self, *arguments: Argument) -> Any:  # noqa: ANN401
        while True:
            reply = asyncio.get_running_loop().create_future()
            self._queued[reply] = arguments
            if self._sender is None or self._sender.done():
                self._sender = asyncio.create_task(self._send())
            try:
                return await reply
            except exceptions.NoScriptError:
                await self.redis.script_load(self._source)
            finally:
                self._queued.pop(reply, None)  # so that calls given up in an outage do not pile up

    async def _send(self) -> None:
        while self._queued:
            batch, self._queued = self._queued, {}
            pipeline = self.redis.pipeline(transaction=False)
            for arguments in batch.values():
                pipeline.evalsha(self._digest, 0, self.prefix, *arguments)
            try:
                results = await pipeline.execute(raise_on_error=False)
                if any(map(_needs_new_connection, results)):
                    await self.redis.connection_pool.disconnect(inuse_connections=False)
            except Exception as error:
                results = [error] * len(batch)
            for reply, result in zip(batch, results, strict=True):
                if reply.cancelled():
                    continue
                if isinstance(result, Exception):
                    reply.set_exception(result)
                else:
                    reply.set_result(result)


def _needs_new_connection(result: object) -> bool:
    """Whether the reply is a replica's. After a failover, open connections lead to one."""
    return isinstance(result, exceptions.ReadOnlyError | exceptions.MasterDownError)
