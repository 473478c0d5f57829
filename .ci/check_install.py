"""Uses an installed dogbot as a newcomer would, on a machine with no Redis and no settings.

Usage, with that installation's Python: check_install.py PHOTO BREED_ID
"""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import aiohttp

from core import breeds

DOGBOT = Path(sys.executable).with_name("dogbot")
TIMEOUT_SECONDS = 900


def identify(photo: Path, home: str, env: dict[str, str]) -> str:
    command = [DOGBOT, "identify", "--json", photo]
    line = subprocess.run(command, cwd=home, env=env, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(line)["breeds"][0]["id"]


async def chat(url: str, photo: bytes) -> str:
    form = aiohttp.FormData()
    form.add_field("file", photo, filename="photo", content_type="application/octet-stream")
    async with (
        aiohttp.ClientSession(url, raise_for_status=True) as session,
        session.ws_connect("/page/updates") as views,
    ):
        await session.post("/page/private/send", data=form)
        while True:
            messages = (await views.receive_json())["chats"]["private"]["messages"]
            if messages and messages[-1].get("keyboard"):  # not the notice that it takes a while
                return messages[-1]["text"]


def run(photo: Path, home: str, env: dict[str, str]) -> str:
    command = [DOGBOT, "run"]
    with subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, text=True) as dogbot:
        try:
            urls = (found[0] for line in dogbot.stdout if (found := re.search(r"http\S+", line)))
            return asyncio.run(
                asyncio.wait_for(chat(next(urls), photo.read_bytes()), TIMEOUT_SECONDS)
            )
        finally:
            dogbot.send_signal(signal.SIGINT)
            assert dogbot.wait() == 0


def main(photo: Path, breed: str) -> None:
    assert Path(breeds.__file__).is_relative_to(sys.prefix), "this is the checkout, not an install"
    assert not find_spec("torch"), "a plain install brings no torch"
    with tempfile.TemporaryDirectory() as home:
        env = {name: value for name, value in os.environ.items() if not name.startswith("DOGBOT_")}
        env |= {
            "PATH": str(DOGBOT.parent),
            "DOGBOT_MODEL": "densenet",
            "DOGBOT_BREED_PHOTOS": "off",
            "DOGBOT_DATA_DIR": f"{home}/data",
            "DOGBOT_CACHE_DIR": f"{home}/cache",
        }
        assert identify(photo, home, env) == breed
        assert identify(photo, home, env | {"DOGBOT_MODEL": "default"}) == breed
        answer = run(photo, home, env)
        assert breeds.breeds()[breed].name in answer, answer
    print(f"The installed dogbot answers: {answer}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
