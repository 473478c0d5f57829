"""Starting leaves the operator's set-up at Telegram alone, and gets there through a proxy."""

import asyncio
import os
import socket

import pytest

from bot.api import watch
from bot.api.transport import Transport, check_token, make_bot
from bot.app import serve
from bot.wording import guidance
from bot.wording.language import get_language
from core.breeds import LANGUAGES
from core.errors import SetupError, TransientError
from core.settings import export_proxy_settings
from dogbot import delete_webhook
from sandbox import Fault, Sandbox
from tests.harness import pointed_at, running_bot


async def test_polling_refuses_a_bot_with_a_webhook_until_that_is_deleted(sandbox, bot_settings):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/live"
    await sandbox.webhook.set(url, "", 1)
    with pytest.raises(SetupError, match="dogbot delete-webhook"):
        await serve(bot_settings)
    assert sandbox.webhook.url == url
    await asyncio.to_thread(delete_webhook.main, None, bot_settings)
    async with running_bot(sandbox, bot_settings):
        await sandbox.user().send("/help").answer()


async def test_a_revoked_token_stops_the_bot_in_webhook_mode(sandbox, settings, monkeypatch):
    monkeypatch.setattr(watch, "CHECK_SECONDS", 0.01)
    sandbox.inject(Fault("getWebhookInfo", status=404))
    sandbox.inject(Fault("getWebhookInfo", status=401))
    with pytest.raises(SetupError, match="BotFather"):
        await serve(pointed_at(sandbox, settings, webhook_url="http://127.0.0.1:1", webhook_port=0))
    assert sandbox.counts["getWebhookInfo"] == 2


async def published(sandbox, settings):
    done = sandbox.counts["getMyShortDescription"] + len(LANGUAGES)
    async with running_bot(sandbox, settings):
        await sandbox.until(lambda: sandbox.counts["getMyShortDescription"] >= done)
        await sandbox.until(lambda: sandbox.profile.get(("short_description", LANGUAGES[-1])))
    return {code: text for (field, code), text in sandbox.profile.items() if field == "description"}


async def test_a_description_from_botfather_stays_and_shows_in_every_language(
    sandbox, bot_settings
):
    await published(sandbox, bot_settings)
    sandbox.profile["description", ""] = "Mine"
    sandbox.profile["description", "de"] = "Meins"
    shown = await published(sandbox, bot_settings)
    assert {code: text for code, text in shown.items() if text} == {"": "Mine", "de": "Meins"}


async def test_our_own_older_description_is_replaced(sandbox, bot_settings, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(guidance, "description", lambda language: "Older")
        await published(sandbox, bot_settings)
    assert (await published(sandbox, bot_settings))["es"] == guidance.description(
        get_language("es")
    )


@pytest.fixture
async def socks_proxy():
    """A SOCKS5 server's port, and the addresses that it has connected to."""
    reached = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve_client(reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\5\0")
        request = await reader.readexactly(10)
        reached.append((socket.inet_ntoa(request[4:8]), int.from_bytes(request[8:])))
        far_reader, far_writer = await asyncio.open_connection(*reached[-1])
        writer.write(b"\5\0\0\1" + bytes(6))
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(serve_client, "127.0.0.1") as server:
        yield server.sockets[0].getsockname()[1], reached


@pytest.fixture
def proxy_in_env_file(tmp_path, monkeypatch):
    monkeypatch.setattr(
        os, "environ", {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
    )

    def write(line):
        (tmp_path / ".env").write_text(line)
        export_proxy_settings(str(tmp_path / ".env"))

    return write


async def username_through_proxy(settings):
    # The usual loopback address never goes through a proxy.
    async with Sandbox(socket.create_server(("127.0.0.2", 0))) as sandbox:
        settings = pointed_at(sandbox, settings)
        async with Transport(sandbox.url) as transport:
            await check_token(bot := make_bot(settings, transport), settings)
            return bot.username


@pytest.mark.parametrize("line", ["ALL_PROXY=socks5h://", "http_proxy=socks5://"])
async def test_a_socks_proxy_in_the_env_file_is_used(
    settings, socks_proxy, proxy_in_env_file, line
):
    port, reached = socks_proxy
    proxy_in_env_file(f"{line}127.0.0.1:{port}")
    assert await username_through_proxy(settings) == "sandbox_dog_bot"
    assert {host for host, _ in reached} == {"127.0.0.2"}


@pytest.mark.parametrize("scheme", ["socks5", "http", "gopher"])
async def test_a_proxy_that_fails_is_named_without_its_password(
    settings, proxy_in_env_file, scheme
):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        proxy_in_env_file(f"ALL_PROXY={scheme}://me:hunter2@127.0.0.1:{closed.getsockname()[1]}")
    with pytest.raises(SetupError, match="HTTPS_PROXY") as caught:
        await username_through_proxy(settings)
    assert isinstance(caught.value, TransientError) == (scheme != "gopher")
    assert "hunter2" not in str(caught.value)
