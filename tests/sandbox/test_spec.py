import pytest

from sandbox.methods import METHODS
from tests.harness import bot_api_spec

pytestmark = pytest.mark.usefixtures("shared")


def key(**button):
    return {"chat_id": 1, "text": "x", "reply_markup": {"inline_keyboard": [[button]]}}


@pytest.mark.parametrize(
    ("params", "fault"),
    [
        ({"chat_id": 1}, "sendMessage.text is missing"),
        ({"chat_id": 1, "text": "x", "quote": True}, "quote is not a field of sendMessage"),
        ({"chat_id": True, "text": "x"}, "chat_id must be Integer, not bool"),
        (key(text="x", callback_data="я" * 33), "[0][0].callback_data must be 1-64 bytes, not 66"),
    ],
)
async def test_a_call_that_breaks_the_spec_is_refused_and_recorded(sandbox, call, params, fault):
    assert (await call("sendMessage", **params)).endswith(fault)
    assert sandbox.violations.pop().endswith(fault)


def test_a_result_must_be_of_the_type_that_it_names():
    result = {"type": "article", "id": "1", "photo_file_id": "x"}
    call = {"inline_query_id": "1", "results": [result]}
    assert bot_api_spec().check_call("answerInlineQuery", call)
    result["type"] = "photo"
    assert not bot_api_spec().check_call("answerInlineQuery", call)


async def test_the_sandboxs_own_updates_are_checked(sandbox, fetch, ann):
    ann.send("x", extras={"smell": "wet dog"})
    await fetch()
    assert sandbox.violations.pop().endswith("message.smell is not a field of Message")


def test_every_method_served_is_telegrams():
    faults = [fault for name in METHODS for fault in bot_api_spec().check_call(name, {})]
    assert all(fault.endswith("is missing") for fault in faults)
