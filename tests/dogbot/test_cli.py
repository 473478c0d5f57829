import os
import re
import subprocess
import sys

import pytest

from core.settings import Settings
from dogbot.cli import COMMANDS
from tests.dogbot.commands import dogbot


@pytest.mark.parametrize("command", COMMANDS)
def test_help_needs_no_settings_and_no_torch(command, tmp_path):
    (tmp_path / ".env").write_text("DOGBOT_DEVICE=abacus")
    words = [sys.executable, "-X", "importtime", "-m", "dogbot", command, "--help"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"usage: dogbot {command}")
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("env_file", "command", "named"),
    [
        ("DOGBOT_DEVICE=abacus", "run", "DOGBOT_DEVICE"),
        ("", "bot", "@BotFather"),
        ("", "worker", "DOGBOT_REDIS_URL"),
    ],
)
async def test_a_missing_or_bad_setting_is_one_line(tmp_path, env_file, command, named):
    (tmp_path / ".env").write_text(env_file)
    with dogbot(tmp_path, Settings(), command) as run:
        assert await run.status() == os.EX_CONFIG
    assert re.fullmatch(f"dogbot: .*{named}.*\n", run.output)
