import aiohttp
import pytest
from telegram import Bot

from tests.harness import plain_photo


@pytest.fixture
async def bot(sandbox):
    """The library's bare client, so that the sandbox is tried with the bot's own wire format."""
    async with Bot(
        sandbox.token, base_url=f"{sandbox.url}/bot", base_file_url=f"{sandbox.url}/file/bot"
    ) as client:
        yield client


@pytest.fixture
async def http(sandbox):
    async with aiohttp.ClientSession(sandbox.url) as session:
        yield session


@pytest.fixture
def call(sandbox, http):
    """Calls a method with no library between, and returns the result or the refusal's words."""

    async def post(method, **params):
        async with http.post(f"/bot{sandbox.token}/{method}", json=params) as response:
            body = await response.json()
        assert response.status == body.get("error_code", 200)
        return body["result"] if body["ok"] else f"{response.status} {body['description']}"

    return post


@pytest.fixture
def fetch(call):
    """The updates since the last fetch."""
    offset = 0

    async def poll():
        nonlocal offset
        updates = await call("getUpdates", offset=offset)
        offset = updates[-1]["update_id"] + 1 if updates else offset
        return updates

    return poll


@pytest.fixture
def ann(sandbox):
    """Someone who has written to the bot before."""
    user = sandbox.user("Ann")
    user.chat.refusal = None
    return user


@pytest.fixture(scope="session")
def jpeg():
    return plain_photo()
