import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.logs import redact

TOKEN = "123456789:AAE-x_0123456789abcdefghijklmnopqrs"
PASSWORD = "correct%20horse"

PROGRAM = """
import logging, threading, warnings
from core.logs import configure_logging
from core.settings import load_settings
settings = load_settings(None)
configure_logging(settings)
log = logging.getLogger("test")
secret = f"{settings.token.get_secret_value()} at {settings.redis_url} or correct horse"
def fail():
    raise RuntimeError("wrapped") from ValueError(secret)
"""


def logged(code, **env):
    env |= {"DOGBOT_TOKEN": TOKEN, "DOGBOT_REDIS_URL": f"redis://:{PASSWORD}@localhost"}
    command = [sys.executable, "-c", PROGRAM + code]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False).stderr


@given(st.text(), st.sampled_from([":", "%3A"]), st.text())
def test_a_token_is_hidden_wherever_it_stands(before, colon, after):
    assert TOKEN.partition(":")[2] not in redact(before + TOKEN.replace(":", colon) + after)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("redis://:pw@host:6379/0", "redis://:[hidden]@host:6379/0"),
        ("rediss://me:p@w@host", "rediss://me:[hidden]@host"),
        ("unix:///r.sock?db=1&password=pw now", "unix:///r.sock?db=1&password=[hidden] now"),
        ("http://127.0.0.1:8080/to/@bot at 12:30:45", "http://127.0.0.1:8080/to/@bot at 12:30:45"),
    ],
)
def test_only_the_password_of_a_url_is_hidden(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_way_to_the_log_leaks_a_secret(log_format):
    output = logged(
        """
log.info("as argument %s", secret)
log.info("as field", extra={"url": [secret]})
log.info("as wrong argument %d", secret)
warnings.warn("as warning " + secret)
try:
    fail()
except RuntimeError:
    log.exception("as traceback")
thread = threading.Thread(target=fail); thread.start(); thread.join()
type("Doomed", (), {"__del__": lambda self: fail()})()
fail()
""",
        DOGBOT_LOG_FORMAT=log_format,
    )
    assert output.count("[hidden] at redis://:[hidden]@localhost or [hidden]") == 7
    assert "as wrong argument" in output
    assert TOKEN.partition(":")[2] not in output
    assert "horse" not in output


def test_a_log_that_is_no_terminal_gets_one_json_object_a_line():
    output = logged('log.warning("two\\nlines", extra={"chat": -5, "breed": "мопс"})')
    entry = json.loads(output)
    assert entry["level"] == "WARNING"
    assert (entry["message"], entry["chat"], entry["breed"]) == ("two\nlines", -5, "мопс")


def test_debugging_does_not_log_requests_or_updates():
    code = 'for name in "httpx", "telegram.Bot", "test": logging.getLogger(name).info("hello")'
    assert json.loads(logged(code, DOGBOT_LOG_LEVEL="DEBUG"))["logger"] == "test"
