"""`dogbot run` with all its real parts."""

import asyncio
import contextlib
import io
import itertools
import os
import re
import signal
import socket

import aiohttp
import pytest
from pydantic import SecretStr
from redis import Redis

from benchmarks.deployment import until
from core.settings import Settings
from sandbox import Fault, media
from tests.dogbot.commands import dogbot, is_running
from tests.harness import forget, plain_photo, pointed_at, response


@pytest.fixture
def private(tmp_path):
    """Settings with no Redis URL."""
    ports = {"sandbox_port": 0, "bot_monitor_port": 0, "worker_monitor_port": 0}
    return Settings(data_dir=tmp_path / "data", model="densenet", **ports)


@pytest.fixture
def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def all_gone(processes):
    await until(lambda: not any(map(is_running, processes)))


async def test_dead_parts_come_back_and_sigterm_drains(sandbox, private, tmp_path):
    (tmp_path / ".env").write_text(f"DOGBOT_TOKEN={sandbox.token}\nDOGBOT_API_URL={sandbox.url}")
    (tmp_path / "core.py").write_text("raise SystemExit('not ours')")
    with dogbot(tmp_path, private, "run") as run:
        await run.says("The bot is ready")
        for part in list(map(run.part, ["durable.sock", "jobs.sock", " worker", " bot"])):
            part.kill()
        await run.says("Restarting the", times=4)
        await sandbox.user().send(plain_photo()).answer(within=600)
        assert sandbox.token not in str(run.part(" worker").environ())

        slow = sandbox.inject(Fault("download", delay=1))
        in_hand = sandbox.user().send(plain_photo((9, 9, 9)))
        await slow.struck()
        parts = run.descendants()
        run.child.process.terminate()
        assert await run.status() == 0
    assert in_hand.answers
    assert not any(map(is_running, parts))
    assert sandbox.token not in run.output


async def test_a_bot_that_restarts_during_an_outage_is_tried_again(sandbox, private, tmp_path):
    with dogbot(tmp_path, pointed_at(sandbox, private), "run") as run:
        await run.says("The bot is ready")
        outage = sandbox.inject(Fault("getMe", status=502, times=None))
        run.part(" bot").kill()
        await run.says("Cannot reach Telegram")
        outage.lift()
        await run.says("The bot is ready", times=2)


async def test_kill_9_leaves_nothing_running_and_the_folder_free(private, tmp_path):
    with dogbot(tmp_path, private, "run") as first:
        await first.says("The bot is ready")
        with dogbot(tmp_path, private, "run") as second:
            assert await second.status() == os.EX_CONFIG
        assert re.fullmatch("dogbot: Another dogbot is running .*\n", second.output)

        parts = first.descendants()
        first.child.process.kill()
        await all_gone(parts)
    with dogbot(tmp_path, private, "run") as third:
        await third.says("The bot is ready")
        third.child.process.terminate()
        assert await third.status() == 0


async def test_the_sandbox_keeps_off_the_data_in_the_operators_redis(own_settings, tmp_path):
    settings = own_settings.model_copy(update={"model": "densenet"})
    with dogbot(tmp_path, settings, "run") as run, Redis.from_url(settings.redis_url) as redis:
        redis.set(f"{settings.namespace}:real", 1)
        await run.says("The bot is ready")
        assert "@BotFather" in run.output
        url = re.search(r"http://127\.0\.0\.1:\d+", run.output)[0]
        async with aiohttp.request("GET", url) as page:
            assert (page.status, page.content_type) == (200, "text/html")
        assert redis.keys(f"{settings.namespace}-sandbox:*")

        parts = run.descendants()
        os.killpg(os.getpgid(run.child.process.pid), signal.SIGINT)  # as a terminal does
        assert await run.status() == 0
        assert redis.keys(f"{settings.namespace}:*") == [f"{settings.namespace}:real".encode()]
    assert not any(map(is_running, parts))
    assert "Traceback" not in run.output


@contextlib.asynccontextmanager
async def one_run(folder, settings):
    with dogbot(folder, settings, "run") as run:
        await run.says(" is ready", times=2)
        yield run
        run.child.process.terminate()
        assert await run.status() == 0


async def exported_corrections(folder, settings):
    with dogbot(folder, settings, "corrections") as export:
        assert await export.status() == 0
    return [line.split(",")[1:] for line in export.output.splitlines()[1:]]


async def test_corrections_settings_and_forgetting_outlast_a_restart(sandbox, private, tmp_path):
    settings = pointed_at(sandbox, private)
    ann, bob = sandbox.user("Ann"), sandbox.user("Bob")
    group, answers = sandbox.group(ann), {}
    async with one_run(tmp_path, settings):
        for user in ann, bob:
            answers[user] = await user.send(plain_photo()).answer()
            await user.press(answers[user], "Not right")
            await user.press(await user.chat.next(), "missed")
        panel = await ann.send(f"/settings{sandbox.mention}", chat=group).answer()
        await ann.press(panel, "Deutsch")
        await forget(bob)
        unanswered = await ann.send("/forget").answer()
    assert await exported_corrections(tmp_path, settings) == [["(other)", "(missed dog)", "1"]]

    async with one_run(tmp_path, settings):
        panel = await bob.send(f"/settings{sandbox.mention}", chat=group).answer()
        assert "✓ Deutsch" in panel.buttons
        assert "no longer" in (await bob.press(answers[bob], "Not right")).text
        assert (await response(ann.send("/top5"))).text == answers[ann].text
        await ann.press(unanswered, "Erase")
    assert await exported_corrections(tmp_path, settings) == []


class Visitor:
    """Uses the chat page's endpoints as its script does."""

    def __init__(self, http):
        self.http = http

    async def post(self, path, **content):
        async with self.http.post(f"/page/{path}", **content) as reply:
            assert reply.ok

    async def send(self, chat, **fields):
        await self.post(f"{chat}/send", data=aiohttp.FormData(fields, default_to_multipart=True))

    async def button(self, chat, label):
        """Waits for it, and returns the press that it would send."""
        async with asyncio.timeout(60), self.http.ws_connect("/page/updates") as views:
            while True:
                for message in (await views.receive_json())["chats"][chat]["messages"]:
                    for key in itertools.chain(*message["keyboard"]):
                        if label in key["text"]:
                            return {"message": message["id"], "data": key["callback_data"]}

    async def press(self, chat, label):
        await self.post(f"{chat}/press", json=await self.button(chat, label))


async def test_the_sandbox_keeps_its_corrections_and_settings(private, tmp_path):
    @contextlib.asynccontextmanager
    async def visit():
        async with one_run(tmp_path, private) as run:
            url = re.search(r"http://127\.0\.0\.1:\d+", run.output)[0]
            async with aiohttp.ClientSession(url) as http:
                visitor = Visitor(http)
                await visitor.post("settings", json={"addBot": True})
                await visitor.send("group", text="/settings@sandbox_dog_bot")
                yield visitor

    async with visit() as visitor:
        await visitor.press("group", "Deutsch")
        await visitor.send("private", file=io.BytesIO(plain_photo()))
        await visitor.press("private", "Not right")
        await visitor.press("private", "mixed")
    async with visit() as visitor:
        assert await visitor.button("group", "✓ Deutsch")
    assert await exported_corrections(tmp_path, private) == [["(other)", "(mix)", "1"]]


async def test_a_wrong_token_ends_it_with_one_line(sandbox, private, tmp_path):
    settings = pointed_at(sandbox, private, token=SecretStr(f"{sandbox.token}x"))
    with dogbot(tmp_path, settings, "run") as run:
        assert await run.status() == os.EX_CONFIG
    assert re.fullmatch("dogbot: .*DOGBOT_TOKEN.*@BotFather.*", run.output.splitlines()[-1])
    assert run.output.count("DOGBOT_TOKEN") == 1


@pytest.mark.parametrize("command", ["run", "bot", "worker"])
async def test_an_unreachable_redis_ends_it_with_one_line(
    sandbox, private, tmp_path, closed_port, command
):
    settings = pointed_at(sandbox, private, redis_url=f"redis://:hunter2@127.0.0.1:{closed_port}")
    with dogbot(tmp_path, settings, command) as run:
        assert await run.status() == os.EX_TEMPFAIL
    assert re.fullmatch("dogbot: .*DOGBOT_REDIS_URL.*\n", run.output)
    assert "hunter2" not in run.output


async def test_a_failed_download_ends_it_with_one_line(private, tmp_path, closed_port, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.delenv("DOGBOT_BACKBONES_DIR", raising=False)
    with dogbot(tmp_path, private, "run") as run:
        assert await run.status() == os.EX_TEMPFAIL
    assert run.output.splitlines()[-1].startswith("dogbot: Could not download")
    assert "Traceback" not in run.output


@pytest.mark.parametrize("database", [None, "?db=1"])
async def test_photos_stay_off_the_operators_disk(sandbox, own_settings, tmp_path, database):
    jobs_url = database and own_settings.redis_url + database
    settings = pointed_at(sandbox, own_settings, jobs_redis_url=jobs_url, model="densenet")
    photo = plain_photo()
    with dogbot(tmp_path, settings, "run") as run:
        await sandbox.user().send(media.document(photo, "a.jpg", "image/jpeg")).answer(within=600)
        assert "Never on a disk" in (await sandbox.user().send("/privacy").answer()).text
    assert "photos will wait in a private one" in run.output
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and photo in p.read_bytes()]
    for part in "bot", "worker":
        with dogbot(tmp_path, settings, part) as alone:
            assert await alone.status() == os.EX_CONFIG
        assert re.fullmatch("dogbot: .*DOGBOT_ALLOW_PHOTOS_ON_DISK.*\n", alone.output)


async def test_a_service_with_no_token_is_no_sandbox_unless_asked(private, tmp_path, monkeypatch):
    monkeypatch.setenv("INVOCATION_ID", "1")
    with dogbot(tmp_path, private, "run") as run:
        assert await run.status() == os.EX_CONFIG
    assert re.fullmatch(f"dogbot: DOGBOT_TOKEN is not set.*{tmp_path}/.env.*\n", run.output)
    with dogbot(tmp_path, private, "run", "--sandbox") as run:
        await run.says("The bot is ready")


async def test_a_part_that_keeps_dying_is_restarted_ever_later(private, tmp_path):
    with dogbot(tmp_path, private, "run") as run:
        for times, number in enumerate([signal.SIGKILL, signal.SIGSEGV, signal.SIGKILL], 1):
            await run.says("The bot is ready", times)
            run.part(" bot").send_signal(number)
        await run.says("Restarting the bot", 3)
    assert re.findall(r"Restarting the bot(.*?)\"", run.output) == [
        ". It stopped: it was killed, probably out of memory",
        " in 1 s. It stopped: it crashed (Segmentation fault)",
        " in 2 s. It stopped: it was killed, probably out of memory",
    ]


async def test_a_part_that_dies_of_a_bug_is_quoted(private, tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with dogbot(tmp_path, private, "run") as run:
        await run.says("Restarting the worker. It stopped: ImportError: libGL is missing")
