import asyncio
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer


def texts(updates):
    return [update["message"]["text"] for update in updates]


async def test_an_update_repeats_until_a_higher_offset_confirms_it(call, ann):
    first = ann.send("a").update["update_id"]
    ann.send("b")
    assert texts(await call("getUpdates", limit=1)) == ["a"]
    assert texts(await call("getUpdates", offset=first)) == ["a", "b"]
    assert texts(await call("getUpdates", offset=first + 1)) == ["b"]
    assert texts(await call("getUpdates")) == ["b"]
    ann.send("c")
    assert texts(await call("getUpdates", offset=-1)) == ["c"]


async def test_a_second_poller_ends_the_first_and_is_woken_by_a_message(sandbox, call, ann):
    first = asyncio.create_task(call("getUpdates", timeout=50))
    await sandbox.bot_listening()
    second = asyncio.create_task(call("getUpdates", timeout=50))
    assert (await first).startswith("409 Conflict: terminated by other getUpdates request")
    ann.send("a")
    assert texts(await second) == ["a"]


async def test_allowed_updates_persist_when_omitted(call, ann):
    await call("getUpdates", allowed_updates=["message"])
    await call("getUpdates")
    ann.edit(ann.send("a"), "b")
    assert texts(await call("getUpdates")) == ["a"]


async def test_repeats_and_restarted_ids_get_past_the_offset(sandbox, fetch, ann):
    old = ann.send("a").update
    await fetch()
    await fetch()
    sandbox.updates.repeat(old)
    assert await fetch() == [old]
    assert await fetch() == []
    sandbox.updates.restart_ids()
    new = ann.send("b").update
    assert await fetch() == [new]
    assert new["update_id"] < old["update_id"]


async def test_an_unfetched_update_expires(sandbox, fetch, ann):
    sandbox.updates.pending[ann.send("old").update["update_id"]].expires = time.monotonic() - 1
    ann.send("new")
    assert texts(await fetch()) == ["new"]


@pytest.fixture
async def hook():
    """A webhook that answers with its `statuses` in turn, and then with 200."""

    async def receive(request):
        secret = request.headers.get("X-Telegram-Bot-Api-Secret-Token")
        server.got.append(((await request.json())["message"]["text"], secret, request.path))
        return web.Response(
            status=server.statuses.pop(0) if server.statuses else 200,
            headers={"Location": "/elsewhere"},
        )

    app = web.Application()
    app.router.add_post("/{path}", receive)
    server = TestServer(app)
    server.got, server.statuses = [], []
    async with server:
        yield server


async def test_a_webhook_is_retried_in_order_with_its_secret(sandbox, call, hook, ann):
    hook.statuses = [500, 307]
    ann.send("a")
    await call("setWebhook", url=str(hook.make_url("/hook")), secret_token="s3cret")
    ann.send("b")
    await sandbox.all_confirmed()
    assert hook.got == [(text, "s3cret", "/hook") for text in "aaab"]
    info = await call("getWebhookInfo")
    assert info["last_error_message"] == "Wrong response from the webhook: 307 Temporary Redirect"
    assert "while webhook is active" in await call("getUpdates")

    await call("deleteWebhook")
    ann.send("c")
    assert texts(await call("getUpdates")) == ["c"]


async def test_a_webhook_can_be_spread_over_replicas(sandbox, call, hook, ann):
    sandbox.webhook.spread_over(str(hook.make_url("/one")), str(hook.make_url("/two")))
    await call("setWebhook", url=str(hook.make_url("/front")))
    for text in "abc":
        ann.send(text)
    await sandbox.all_confirmed()
    assert [path for _, _, path in hook.got] == ["/one", "/two", "/one"]


async def test_a_bad_secret_is_refused(call, hook):
    refusal = await call("setWebhook", url=str(hook.make_url("/hook")), secret_token="a b")
    assert refusal == "400 Bad Request: secret token contains unallowed characters"


async def test_a_webhook_off_loopback_is_refused(monkeypatch, sandbox, call, hook):
    monkeypatch.setattr("sandbox.webhook.is_loopback", lambda host: False)
    assert "loopback addresses only" in await call("setWebhook", url=str(hook.make_url("/hook")))
    assert not sandbox.webhook.url
