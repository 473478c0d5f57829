"""The Bot API over HTTP: tokens, parameters, injected faults and the log of calls."""

import contextlib
import inspect
import json
import re
import secrets
import time
from collections import Counter, deque
from dataclasses import dataclass, field

from aiohttp import BodyPartReader, web

from sandbox.faults import Fault
from sandbox.methods import METHODS
from sandbox.protocol import ApiError, Json, Params, Upload
from sandbox.spec import Spec
from sandbox.state import TelegramState

MAX_LOGGED = 50_000

# A form carries every value as text. These are text indeed; all others are JSON.
_TEXT_PARAMS = re.compile(
    r"text|caption|question|explanation|parse_mode|photo|action|url|secret_token|language_code|next_offset"
    r"|(short_)?description|(file|inline_message|.*_query)_id"
)
_METHOD_NAMES = {name.lower(): name for name in METHODS}


@dataclass(slots=True)
class Call:
    """A call of the bot's. A download is the method "download", with a `file_id`."""

    method: str
    params: Json
    at: float = field(default_factory=time.monotonic)
    error: ApiError | None = None
    dropped: bool = False
    """A fault broke its connection."""


class Gateway:
    def __init__(self, state: TelegramState, token: str, spec: Spec | None) -> None:
        self.calls: deque[Call] = deque(maxlen=MAX_LOGGED)
        self.counts: Counter[str] = Counter()
        self.violations: deque[str] = deque(maxlen=MAX_LOGGED)
        self.faults: list[Fault] = []
        self._state = state
        self._token = token
        self._spec = spec

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/bot{token}/{method}", self._call),
            web.get("/file/bot{token}/{folder}/{file_id}", self._download),
        ]

    async def _call(self, request: web.Request) -> web.StreamResponse:
        name = request.match_info["method"]
        name = _METHOD_NAMES.get(name.lower(), name)
        try:
            self._authorise(request)
            params = await _read_params(request)
        except ApiError as error:
            return _refusal(error)
        if name == "getUpdates":
            self._state.poll_connection = request.transport
        call, fault = self._begin(name, params)
        try:
            if fault and not fault.delivered:
                await _suffer(fault)
            result = await self._perform(name, params)
            if fault and fault.delivered:
                await _suffer(fault)
        except ApiError as error:
            call.error = error.with_traceback(None)
            return _refusal(error)
        except ConnectionAbortedError:
            call.dropped = True
            return _hang_up(request)
        finally:
            self._state.changed.fire()
        return web.json_response({"ok": True, "result": result})

    async def _download(self, request: web.Request) -> web.StreamResponse:
        file_id = request.match_info["file_id"]
        file = self._state.files.get(file_id)
        if not file or request.match_info["token"] != self._token:
            return _refusal(ApiError(404, "Not Found"))
        call, fault = self._begin("download", {"file_id": file_id})
        try:
            if fault:
                await _suffer(fault)
        except ApiError as error:
            call.error = error
            return _refusal(error)
        except ConnectionAbortedError:
            response = web.StreamResponse(headers={"Content-Length": str(len(file.data))})
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                await response.write(file.data[: len(file.data) // 2])
            return _hang_up(request, response)
        return web.Response(body=file.data)

    def _authorise(self, request: web.Request) -> None:
        token = request.match_info["token"]
        if not re.fullmatch(r"\d+:[\w-]+", token, re.ASCII):
            if self._state.switches.malformed_token_is_404:
                raise ApiError(404, "Not Found")
            raise ApiError(401, "Unauthorized: invalid token specified")
        if not secrets.compare_digest(token, self._token):
            raise ApiError(401, "Unauthorized")

    def _begin(self, name: str, params: Json) -> tuple[Call, Fault | None]:
        logged = {
            key: f"<{len(value.data)} bytes>" if isinstance(value, Upload) else value
            for key, value in params.items()
        }
        call = Call(name, logged)
        self.calls.append(call)
        self.counts[name] += 1
        self._state.changed.fire()
        struck = (fault for fault in self.faults if fault.strike(name, params.get("chat_id")))
        return call, next(struck, None)

    async def _perform(self, name: str, params: Params) -> object:
        if name not in METHODS:
            self.violations.append(f"the sandbox has no method {name}")
            raise ApiError(404, "Not Found")
        if self._spec and (faults := self._spec.check_call(name, params)):
            self.violations.extend(faults)
            raise ApiError(400, faults[0])
        result = METHODS[name](self._state, params)
        if inspect.isawaitable(result):
            result = await result
        if self._spec:
            self.violations.extend(self._spec.check_result(name, result))
        return result


async def read_parts(request: web.Request) -> list[tuple[BodyPartReader, bytes]]:
    """A multipart body, read in memory: aiohttp's `post` would spool its files to disk."""
    parts, size = [], 0
    async for part in await request.multipart():
        if isinstance(part, BodyPartReader):
            parts.append((part, bytes(await part.read())))
            size += len(parts[-1][1])
            if size > request.client_max_size:
                raise web.HTTPRequestEntityTooLarge(request.client_max_size, size)
    return parts


async def _read_params(request: web.Request) -> Params:
    fields: Json = dict(request.query)
    try:
        if request.content_type == "application/json":
            return Params(json.loads(await request.read() or "{}", object_hook=Params))
        if request.content_type == "multipart/form-data":
            for part, data in await read_parts(request):
                fields[part.name or ""] = Upload(data) if part.filename else data.decode()
        else:
            fields.update(await request.post())
    except ValueError, ConnectionError:
        raise ApiError(400, "can't parse the request") from None
    return Params({name: _decoded(name, value) for name, value in fields.items()})


def _decoded(name: str, value: str | Upload) -> object:
    if isinstance(value, Upload) or _TEXT_PARAMS.fullmatch(name):
        return value
    try:
        return json.loads(value, object_hook=Params)
    except ValueError:
        return value


async def _suffer(fault: Fault) -> None:
    await fault.hold()
    if refusal := fault.refusal():
        raise refusal
    if fault.drop:
        raise ConnectionAbortedError


def _refusal(error: ApiError) -> web.Response:
    return web.json_response(error.body(), status=error.status)


def _hang_up(
    request: web.Request, response: web.StreamResponse | None = None
) -> web.StreamResponse:
    if request.transport:
        request.transport.close()
    return web.Response() if response is None else response
