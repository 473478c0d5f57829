import socket
from unittest import mock

import aiohttp
import pytest

from sandbox import Sandbox
from sandbox.loopback import is_loopback


async def test_tokens_and_method_names(sandbox, http):
    async def words(token, method="getMe"):
        async with http.get(f"/bot{token}/{method}") as response:
            return (await response.json()).get("description", "ok")

    assert await words(sandbox.token, "GETME") == "ok"
    assert await words("1:wrong") == "Unauthorized"
    assert await words("wrong") == "Unauthorized: invalid token specified"
    sandbox.switches.malformed_token_is_404 = True
    assert await words("wrong") == "Not Found"
    assert await words(sandbox.token, "sendDice") == "Not Found"
    assert sandbox.violations.pop() == "the sandbox has no method sendDice"


async def test_a_download_needs_the_token(http, ann, jpeg):
    file_id = ann.send(jpeg).media["photo"][0]["file_id"]
    assert (await http.get(f"/file/bot1:wrong/photos/{file_id}")).status == 404


async def test_without_the_spec_a_missing_parameter_is_still_a_400():
    async with (
        Sandbox() as sandbox,
        aiohttp.request("POST", f"{sandbox.url}/bot{sandbox.token}/getFile") as response,
    ):
        assert (await response.json())["description"].endswith('"file_id" is required')


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test"},
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
async def test_other_sites_are_refused(sandbox, http, headers):
    assert (await http.post("/page/settings", json={}, headers=headers)).status == 403
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await http.ws_connect("/page/updates", headers=headers)
    assert (await http.post("/page/settings", json={}, headers={"Origin": sandbox.url})).ok


async def test_a_link_on_another_site_opens_the_page(http):
    assert (await http.get("/", headers={"Sec-Fetch-Site": "cross-site"})).ok


def test_what_counts_as_loopback():
    assert all(map(is_loopback, ["localhost", "127.0.0.1", "127.8.0.1", "::1"]))
    assert not any(map(is_loopback, [None, "", "0.0.0.0", "192.0.2.1", "127.0.0.1.other.test"]))


def test_it_takes_no_listener_beyond_loopback():
    listener = mock.Mock(socket.socket, getsockname=lambda: ("0.0.0.0", 8080))
    with pytest.raises(ValueError, match="loopback only"):
        Sandbox(listener)


async def test_an_upload_is_never_spooled_to_disk(monkeypatch, bot, ann, jpeg):
    monkeypatch.setattr("tempfile.TemporaryFile", None)
    monkeypatch.setattr("tempfile.SpooledTemporaryFile", None)
    await bot.send_photo(ann.id, jpeg + bytes(2**21))
    assert (await ann.chat.next()).photo.startswith(jpeg)
