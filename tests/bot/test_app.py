"""The machinery between the sandbox and the real handlers. The drills add real processes."""

import asyncio
import logging
import math
import socket

import aiohttp
import pytest
from pydantic import SecretStr
from redis.asyncio import Redis

from bot.api import transport
from bot.api.webhook import SECRET_HEADER
from bot.app import serve
from bot.drawing import ranking
from bot.handlers import photos
from bot.inbox import dispatcher
from bot.inbox.queue import Inbox
from bot.storage import inbox_prefix
from core.errors import SetupError, TransientError
from core.images import MAX_BYTES, decode, is_small_jpeg
from sandbox import Fault, media
from tests.harness import dog, pointed_at, running_bot, running_worker, unread


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(dispatcher, "pause_after", lambda failures: 0)


@pytest.fixture
def beagle(recognizer):
    return media.photo(recognizer.photo(dog("beagle")))


def key_prefix(settings):
    return inbox_prefix(settings.namespace, settings.bot_id)


async def stored(settings, pattern):
    async with Redis.from_url(settings.redis_url) as redis:
        return await redis.keys(key_prefix(settings) + pattern)


async def until_stored(settings, pattern, count=1):
    async with asyncio.timeout(60):
        while len(await stored(settings, pattern)) != count:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_a_wrong_token_and_a_silent_telegram_are_told_apart(sandbox, bot_settings):
    wrong = SecretStr("123456:" + "x" * 35)
    with pytest.raises(SetupError, match="BotFather") as caught:
        await serve(bot_settings.model_copy(update={"token": wrong}))
    assert not isinstance(caught.value, TransientError)
    sandbox.inject(Fault("getMe", drop=True, times=None))
    with pytest.raises(TransientError, match="DOGBOT_API_URL") as caught:
        await serve(bot_settings)
    assert sandbox.token not in str(caught.value)


async def test_a_token_that_is_revoked_stops_the_bot(sandbox, bot_settings):
    sandbox.inject(Fault("getUpdates", status=401))
    with pytest.raises(SetupError, match="BotFather"):
        await serve(bot_settings)


async def test_polling_confirms_an_update_only_once_it_is_stored(
    sandbox, bot_settings, monkeypatch
):
    storing = asyncio.Event()

    async def never_store(self, arrivals):
        storing.set()
        await asyncio.Future()

    sent = sandbox.user().send("/help")
    with monkeypatch.context() as patch:
        patch.setattr(Inbox, "add", never_store)
        async with running_bot(sandbox, bot_settings):
            await storing.wait()
    assert sandbox.updates.pending
    async with running_bot(sandbox, bot_settings):
        await sent.answer()


async def test_repeated_updates_and_restarted_ids(telegram, beagle):
    ann = telegram.user()
    sent = ann.send(beagle)
    await sent.answer()
    telegram.updates.repeat(sent.update)
    assert await unread(ann.chat) == []
    await telegram.all_confirmed()
    telegram.updates.restart_ids()
    assert "Beagle" in (await ann.send(beagle).answer()).text


async def test_a_photo_seen_before_needs_no_download_and_no_inference(telegram, recognizer, beagle):
    for _ in range(2):
        assert "Beagle" in (await telegram.user().send(beagle).answer()).text
    assert (telegram.counts["download"], len(recognizer.seen)) == (1, 1)


async def test_a_chat_is_handled_in_order_while_others_and_queries_go_on(telegram, beagle):
    ann, bob = telegram.user("Ann"), telegram.user("Bob")
    slow = telegram.inject(Fault("download", delay=math.inf))
    ann.send(beagle)
    ann.send("/top5")
    await slow.struck()
    await bob.send(beagle.anew()).answer()
    assert "Beagle" in (await ann.inline("beagle")).titles
    assert ann.chat.bot_messages == []
    slow.lift()
    assert ["Top 5" in (await ann.chat.next()).text for _ in range(2)] == [False, True]


async def test_a_429_pauses_that_chat_alone(telegram, beagle):
    ann, bob = telegram.user("Ann"), telegram.user("Bob")
    flood = telegram.inject(Fault("sendMessage", chat_id=ann.id, retry_after=3000))
    ann.send(beagle)
    await flood.struck()
    ann.send("/help")
    for _ in range(2):
        await bob.send(beagle).answer()
    assert [call.params["chat_id"] for call in telegram.calls("sendMessage")].count(ann.id) == 1


@pytest.mark.parametrize(
    "fault",
    [
        {"on": "sendMessage", "status": 502, "times": 3},
        {"on": "sendMessage", "drop": True},
        {"on": "sendMessage", "retry_after": 1},
        {"on": "getFile", "status": 500},
        {"on": "getFile", "retry_after": 1},
        {"on": "download", "status": 404},
        {"on": "download", "drop": True},
    ],
    ids=str,
)
async def test_a_passing_fault_costs_nothing(telegram, recognizer, beagle, fault, caplog):
    struck = telegram.inject(Fault(**fault))
    sent = telegram.user().send(beagle)
    assert "Beagle" in (await sent.answer()).text
    assert await unread(sent.chat) == []
    assert (struck.strikes, len(recognizer.seen)) == (fault.get("times", 1), 1)
    assert telegram.token not in caplog.text


@pytest.mark.parametrize("method", ["sendMessage", "sendPhoto"])
async def test_a_send_that_may_have_arrived_is_repeated_once(telegram, beagle, method):
    lost = telegram.inject(Fault(method, drop=True, delivered=True, times=5))
    sent = telegram.user().send(beagle, "/top5" if method == "sendPhoto" else "")
    await lost.struck(2)
    lost.lift()
    assert await unread(sent.chat) == sent.answers
    assert len(sent.answers) == 2


async def test_a_send_that_cannot_have_arrived_is_repeated_until_it_does(
    telegram, beagle, monkeypatch
):
    request, refusals = aiohttp.ClientSession._request, [aiohttp.ConnectionTimeoutError()] * 4

    async def unreachable(session, method, url, **options):
        if str(url).endswith("sendMessage") and refusals:
            raise refusals.pop()
        return await request(session, method, url, **options)

    monkeypatch.setattr(aiohttp.ClientSession, "_request", unreachable)
    assert "Beagle" in (await telegram.user().send(beagle).answer()).text
    assert refusals == []


async def test_an_unconfirmed_notice_does_not_cost_the_answer(
    sandbox, bot_settings, recognizer, beagle, monkeypatch
):
    monkeypatch.setattr(dispatcher, "STILL_WAITING_SECONDS", 0)
    lost = sandbox.inject(Fault("sendMessage", drop=True, delivered=True, times=2))
    async with running_bot(sandbox, bot_settings):
        sent = sandbox.user().send(beagle)
        await lost.struck(2)
        await until_stored(bot_settings, "chats:stalled")
        async with running_worker(bot_settings, recognizer):
            await until_stored(bot_settings, "item:*", 0)
    assert ["Beagle" in answer.text for answer in sent.answers] == [False, False, True]


async def test_a_download_that_hangs_is_tried_again(telegram, beagle, monkeypatch):
    hang = telegram.inject(Fault("download", delay=math.inf))
    monkeypatch.setattr(transport, "_TIMEOUT", aiohttp.ClientTimeout(sock_read=1))
    sent = telegram.user().send(beagle)
    await hang.struck()
    monkeypatch.undo()
    assert "Beagle" in (await sent.answer()).text


@pytest.mark.parametrize(
    ("fault", "tries"),
    [({"status": 502}, 5), ({"status": 400, "description": "invalid file_id"}, 1)],
)
async def test_a_file_that_never_comes_gets_an_apology(telegram, beagle, fault, tries):
    telegram.inject(Fault("getFile", times=None, **fault))
    assert "Sorry" in (await telegram.user().send(beagle).answer()).text
    assert telegram.counts["getFile"] == tries


@pytest.mark.parametrize("sizes_given", [True, False])
async def test_a_file_over_20_mb_is_refused_undownloaded(telegram, sizes_given):
    telegram.switches.file_sizes = sizes_given
    sent = telegram.user().send(media.document(bytes(MAX_BYTES + 1), "dog.jpg", "image/jpeg"))
    assert "20 MB" in (await sent.answer()).text
    assert (telegram.counts["getFile"], telegram.counts["download"]) == (not sizes_given, 0)


async def test_a_blocked_bot_does_not_try_again(telegram, bot_settings, beagle, caplog):
    ann = telegram.user()
    ann.send(beagle)
    ann.block_bot()
    await telegram.until(lambda: telegram.counts["sendMessage"])
    await until_stored(bot_settings, "item:*", 0)
    assert telegram.counts["sendMessage"] == 1
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


async def test_a_reply_follows_a_group_that_became_a_supergroup(telegram, beagle):
    telegram.switches.privacy_mode = False
    ann = telegram.user()
    group = telegram.group(ann, kind="group")
    ann.send(beagle, "/breed", chat=group)
    assert "Beagle" in (await group.migrate().next()).text


async def test_a_reply_that_telegram_never_takes_ends_in_an_apology(telegram, beagle):
    ann = telegram.user()
    answer = await ann.send(beagle).answer()
    telegram.inject(Fault("sendPhoto", status=500, times=None))
    ann.send("/top5", reply_to=answer)
    assert "Sorry" in (await ann.chat.next()).text


async def test_a_handlers_bug_gets_an_apology_and_the_chat_goes_on(telegram, beagle, monkeypatch):
    ann = telegram.user()
    with monkeypatch.context() as patch:
        patch.setattr(photos, "reply", None)
        assert "Sorry" in (await ann.send(beagle).answer()).text
    assert "Beagle" in (await ann.send(beagle).answer()).text


async def test_a_handler_that_is_run_again_repeats_no_message(telegram, beagle, monkeypatch):
    async def three_messages(chat, *args, **kwargs):
        first = await chat.send("one")
        if not telegram.calls("sendMessage")[1:]:
            telegram.inject(Fault("sendMessage", status=502))
        await chat.send(f"two, after {first.text}")
        await chat.send("three")

    monkeypatch.setattr(photos, "reply", three_messages)
    ann = telegram.user()
    ann.send(beagle)
    assert [message.text for message in await unread(ann.chat)] == [
        "one",
        "two, after one",
        "three",
    ]


async def test_an_update_that_keeps_killing_the_bot_ends_in_an_apology(
    sandbox, bot_settings, beagle
):
    sent = sandbox.user().send(beagle)
    async with running_bot(sandbox, bot_settings), Redis.from_url(bot_settings.redis_url) as redis:
        await until_stored(bot_settings, "chats:stalled")
        await redis.hset(*await stored(bot_settings, "item:*"), "crashes", 5)
        await redis.zadd(f"{key_prefix(bot_settings)}chats:parked", {sent.chat.id: 0})
        assert "Sorry" in (await sent.answer()).text


async def test_with_no_worker_the_sender_is_told_once_and_unasked_photos_step_aside(
    sandbox, bot_settings, recognizer, beagle, monkeypatch
):
    monkeypatch.setattr(dispatcher, "STILL_WAITING_SECONDS", 0.1)
    sandbox.switches.privacy_mode = False
    ann = sandbox.user()
    group = sandbox.group(ann)
    async with running_bot(sandbox, bot_settings):
        await ann.press(await ann.send("/settings", chat=group).answer(), "automatic")
        await until_stored(bot_settings, "item:*", 0)
        unasked, asked = ann.send(beagle, chat=group), ann.send(beagle.anew(), "/breed", chat=group)
        assert "longer than usual" in (await asked.answer()).text
        assert sandbox.counts["download"] == 0
        async with running_worker(bot_settings, recognizer):
            await until_stored(bot_settings, "item:*", 0)
    assert ["Beagle" in answer.text for answer in asked.answers] == [False, True]
    assert ["Beagle" in answer.text for answer in unasked.answers] == [True]


async def test_a_groups_chatter_is_never_stored(telegram, bot_settings):
    telegram.switches.privacy_mode = False
    ann = telegram.user()
    ann.send("my secret", chat=telegram.group(ann))
    await telegram.all_confirmed()
    assert await stored(bot_settings, "seen:*") == []


async def test_an_update_that_cannot_be_read_blocks_nothing(telegram):
    ann = telegram.user()
    telegram.updates.add("message", {"chat": {"id": ann.id, "type": "private"}}, ann.id)
    telegram.updates.add("message", {}, ann.id)
    assert await unread(ann.chat) == []
    telegram.violations.clear()  # the sandbox has noticed them too


@pytest.fixture
def webhook_settings(sandbox, own_settings):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{port}/hook"
    return pointed_at(sandbox, own_settings, webhook_url=url, webhook_port=port)


async def test_the_webhook_wants_its_secret_and_says_200_only_after_storing(
    sandbox, webhook_settings, own_redis, monkeypatch
):
    async def post(body, secret):
        headers = {} if secret is None else {SECRET_HEADER: secret}
        url = webhook_settings.webhook_url
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            return response.status

    async with running_bot(sandbox, webhook_settings):
        await sandbox.user().send("/help").answer()
        secret = sandbox.webhook.secret
        assert len(secret) >= 32
        for wrong in None, "", "wrong", "ж":
            assert await post('{"update_id": 1}', wrong) == 403
        for malformed in "", "[]", "{}", b"\xff":
            assert await post(malformed, secret) == 400

        monkeypatch.setattr("bot.api.webhook._STORE_SECONDS", 0.1)
        own_redis.durable.kill()
        sent = sandbox.user().send("/help")
        async with asyncio.timeout(60):
            while not sandbox.webhook.failures:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
        assert sandbox.updates.pending
        monkeypatch.undo()
        await asyncio.to_thread(own_redis.durable.start)
        await sent.answer()
        assert await unread(sent.chat) == []


async def test_a_webhook_that_telegram_refuses_names_the_setting(sandbox, webhook_settings):
    sandbox.inject(Fault("setWebhook", status=400, description="bad webhook: no https"))
    with pytest.raises(SetupError, match="DOGBOT_WEBHOOK_URL"):
        await serve(webhook_settings)


async def test_a_replay_that_says_something_else_gets_no_other_calls_result(
    telegram, beagle, monkeypatch, caplog
):
    attempts = []

    async def branching(conversation, *args, **kwargs):
        attempts.append(1)
        if len(attempts) == 1:
            await conversation.send("only the first time")
        both = await conversation.send("both times")
        if len(attempts) == 1:
            telegram.inject(Fault("sendMessage", status=502))
        await conversation.send(f"after {both.text}")

    monkeypatch.setattr(photos, "reply", branching)
    ann = telegram.user()
    ann.send(beagle)
    texts = [message.text for message in await unread(ann.chat)]
    assert texts == ["only the first time", "both times", "after both times"]
    assert "replayed handler made a new call" in caplog.text


@pytest.mark.parametrize(("encoding", "size"), [("PNG", (400, 300)), ("JPEG", (3000, 2000))])
async def test_a_card_of_a_costly_file_is_drawn_from_a_workers_preview(
    telegram, recognizer, monkeypatch, encoding, size
):
    drawn_on = []
    monkeypatch.setattr(ranking, "decode", lambda d, s: drawn_on.append(d) or decode(d, s))
    file = media.document(recognizer.photo(dog(), size, encoding), "dog", "image/png")
    assert (await telegram.user().send(file, "/top5").answer()).photo
    assert list(map(is_small_jpeg, drawn_on)) == [True]
    assert len(recognizer.seen) == 1
