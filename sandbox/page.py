"""The chat page's endpoints. Every tab plays the same person."""

import asyncio
import contextlib
import itertools
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from aiohttp import web

from core.errors import BadImageError
from sandbox import media
from sandbox.formatting import MAX_CAPTION, MAX_TEXT
from sandbox.gateway import read_parts
from sandbox.page_session import PageSession
from sandbox.people import InlineAnswer, SendOptions
from sandbox.protocol import Json
from sandbox.state import TelegramState

STATIC = Path(__file__).with_name("static")
ALBUM_SIZE = 10
KEPT_INLINE_ANSWERS = 100


class Page:
    def __init__(self, state: TelegramState) -> None:
        self._state = state
        self._inline_answers: OrderedDict[int, InlineAnswer] = OrderedDict()
        self._handles = itertools.count()

    @cached_property
    def _session(self) -> PageSession:
        return PageSession(self._state)

    def routes(self) -> list[web.AbstractRouteDef]:
        chat = "/page/{chat:private|group|friend}"
        return [
            web.get("/", self._index),
            web.static("/static", STATIC),
            web.get("/page/updates", self._updates),
            web.get("/page/photos/{file_id}", self._photo),
            web.post("/page/settings", self._settings),
            web.post("/page/avatar", self._avatar),
            web.post(f"{chat}/send", self._send),
            web.post(f"{chat}/press", self._press),
            web.post(f"{chat}/vote", self._vote),
            web.post(f"{chat}/inline", self._inline),
            web.post(f"{chat}/choose", self._choose),
        ]

    async def _index(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _updates(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        pushing = asyncio.create_task(self._push_views(socket))
        try:
            await socket.receive()  # the page says nothing but goodbye
        finally:
            pushing.cancel()
        return socket

    async def _push_views(self, socket: web.WebSocketResponse) -> None:
        shown: Json = {}

        def new_view() -> Json | None:
            view = self._session.view()
            return None if view == shown else view

        while not socket.closed:
            # The short wait is for "typing", which ends by the clock.
            with contextlib.suppress(TimeoutError, ConnectionError):
                shown = await self._state.changed.until(new_view, "a change", within=1)
                await socket.send_json(shown)

    async def _photo(self, request: web.Request) -> web.Response:
        file = self._state.files.get(request.match_info["file_id"])
        if not file or file.kind not in ("photo", "thumbnail"):
            raise web.HTTPNotFound
        return web.Response(body=file.data, content_type="image/jpeg")

    async def _settings(self, request: web.Request) -> web.Response:
        choices = await request.json()
        if "language" in choices:
            self._session.user.language = str(choices["language"])
        if "privacy" in choices:
            self._session.set_privacy_mode(bool(choices["privacy"]))
        if "admin" in choices:
            self._session.set_admin(bool(choices["admin"]))
        if choices.get("addBot"):
            self._session.add_bot()
        self._state.changed.fire()
        return web.json_response({})

    async def _avatar(self, request: web.Request) -> web.Response:
        try:
            photo = await asyncio.to_thread(media.photo, await request.read())
        except BadImageError as error:
            raise web.HTTPBadRequest(text=f"That cannot be a profile photo: {error}.") from None
        self._state.files.publish(photo)
        self._session.user.profile_photos = [photo]
        self._state.changed.fire()
        return web.json_response({})

    async def _send(self, request: web.Request) -> web.Response:
        session = self._session
        chat = session.chats[request.match_info["chat"]]
        parts = await read_parts(request)
        fields = {part.name: data.decode() for part, data in parts if not part.filename}
        as_friend = "asSam" in fields and chat is not session.user.chat
        user = session.friend if as_friend else session.user
        text = fields.get("text", "").replace("\r\n", "\n")  # forms rewrite line ends
        attachments = [
            await asyncio.to_thread(
                _attachment,
                data,
                part.filename,
                part.headers.get("Content-Type"),
                "asFile" in fields,
            )
            for part, data in parts
            if part.filename
        ]
        limit = MAX_CAPTION if attachments else MAX_TEXT
        if len(text) > limit:
            raise web.HTTPBadRequest(text=f"Telegram allows {limit} characters here.")
        options = SendOptions(chat=chat, reply_to=chat.messages.get(int(fields.get("replyTo", 0))))
        if text.strip() and not attachments:
            user.send(text, **options)
        for start in range(0, len(attachments), ALBUM_SIZE):
            items, caption = attachments[start : start + ALBUM_SIZE], "" if start else text
            if len(items) > 1:
                user.send_album(items, caption, **options)
            else:
                user.send(items[0], caption, **options)
        return web.json_response({})

    async def _press(self, request: web.Request) -> web.Response:
        chat, press = self._session.chats[request.match_info["chat"]], await request.json()
        message = chat.messages.get(press["message"])
        if not message:
            raise web.HTTPNotFound(text="That message is gone.")
        deadline = self._state.switches.callback_deadline
        with _bot_in_time():
            toast = await self._session.user.press(message, data=press["data"], within=deadline)
        return web.json_response(asdict(toast))

    async def _vote(self, request: web.Request) -> web.Response:
        chat, vote = self._session.chats[request.match_info["chat"]], await request.json()
        message = chat.messages.get(vote["message"])
        if not (
            message and "poll" in message.media and vote["option"] in range(len(message.options))
        ):
            raise web.HTTPNotFound(text="That poll is gone.")
        self._session.user.vote(message, vote["option"])
        return web.json_response({})

    async def _inline(self, request: web.Request) -> web.Response:
        chat, query = self._session.chats[request.match_info["chat"]], await request.json()
        deadline = self._state.switches.inline_deadline
        with _bot_in_time():
            answer = await self._session.user.inline(query["text"], query["offset"], chat, deadline)
        handle = next(self._handles)
        self._inline_answers[handle] = answer
        if len(self._inline_answers) > KEPT_INLINE_ANSWERS:
            self._inline_answers.popitem(last=False)
        return web.json_response({**answer.params, "handle": handle})

    async def _choose(self, request: web.Request) -> web.Response:
        chat, choice = self._session.chats[request.match_info["chat"]], await request.json()
        if choice["handle"] not in self._inline_answers:
            raise web.HTTPNotFound(text="Those results are too old. Search again.")
        self._inline_answers[choice["handle"]].choose(choice["index"], chat)
        return web.json_response({})


def _attachment(data: bytes, name: str, mime_type: str | None, as_file: bool) -> media.Media:
    """Like Telegram's apps, sends as a file whatever cannot be made a photo."""
    with contextlib.suppress(BadImageError):
        if as_file:
            return media.document(data, name, mime_type, thumbnail=data)
        return media.compressed_photo(data)
    return media.document(data, name, mime_type)


@contextlib.contextmanager
def _bot_in_time() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise web.HTTPGatewayTimeout(text="The bot did not answer in time.") from None
