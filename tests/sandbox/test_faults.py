import asyncio
import math

import pytest
from telegram.error import NetworkError, TimedOut

from sandbox import Fault, Switches
from sandbox.limits import SendLimits
from sandbox.protocol import ApiError


async def test_a_fault_keeps_to_its_method_chat_and_count(sandbox, call, ann):
    group = sandbox.group(ann)
    sandbox.inject(Fault("send", chat_id=group.id, times=2, retry_after=7))
    assert "message_id" in await call("sendMessage", chat_id=ann.id, text="x")
    assert "status" in await call("getChatMember", chat_id=group.id, user_id=ann.id)
    results = [await call("sendMessage", chat_id=group.id, text="x") for _ in range(3)]
    assert results[:2] == ["429 Too Many Requests: retry after 7"] * 2
    assert len(group.messages) == 1
    assert sandbox.calls("sendMessage")[1].error.parameters == {"retry_after": 7}


@pytest.mark.parametrize("delivered", [False, True])
async def test_a_time_out_before_or_after_delivery(sandbox, bot, ann, delivered):
    fault = sandbox.inject(Fault("sendMessage", delay=math.inf, drop=True, delivered=delivered))
    with pytest.raises(TimedOut):
        await bot.send_message(ann.id, "x", read_timeout=0.05)
    await fault.struck()
    assert bool(ann.chat.messages) is delivered


async def test_downloads_that_fail_break_off_or_stall(sandbox, bot, ann, jpeg):
    file = await bot.get_file(ann.send(jpeg).media["photo"][-1]["file_id"])
    sandbox.inject(Fault("download", status=502))
    sandbox.inject(Fault("download", drop=True))
    stall = sandbox.inject(Fault("download", delay=math.inf))
    for words in ("Bad Gateway", "complete message body"):
        with pytest.raises(NetworkError, match=words):
            await file.download_as_bytearray()
    downloading = asyncio.create_task(file.download_as_bytearray())
    await stall.struck()
    assert not downloading.done()
    stall.lift()
    assert await downloading == jpeg
    assert sandbox.counts["download"] == 3


def test_a_fault_can_strike_by_chance():
    fault = Fault("send", times=None, chance=0.25)
    assert 200 < sum(fault.strike("sendPhoto", 1) for _ in range(1000)) < 300


def refusals(sends):
    """For (time, chat) pairs, the index and the wait of each that is refused."""
    times = iter([moment for moment, _ in sends])
    limits, refused = SendLimits(Switches(send_limits=True), lambda: next(times)), []
    for index, (_, chat_id) in enumerate(sends):
        try:
            limits.spend(chat_id)
        except ApiError as error:
            refused.append((index, error.parameters["retry_after"]))
    return refused


def test_send_limits():
    assert refusals([(0, 1)] * 4 + [(1, 1)] * 2) == [(3, 1), (5, 1)]
    assert refusals([(second, 1) for second in range(100)]) == []
    assert refusals([(second, -1) for second in (*range(21), 60)]) == [(20, 40)]
    assert refusals([(0, chat) for chat in range(1, 32)]) == [(30, 1)]


async def test_what_counts_towards_the_limits(sandbox, call, ann):
    sandbox.switches.send_limits, sandbox.switches.chat_burst = True, 0
    assert (await call("sendMessage", chat_id=ann.id, text="x")).startswith("429")
    assert await call("sendChatAction", chat_id=ann.id, action="typing") is True
    sandbox.switches.chat_actions_are_limited = True
    assert (await call("sendChatAction", chat_id=ann.id, action="typing")).startswith("429")
