import json
import os
import subprocess
import sys

import pytest
from PIL import Image


@pytest.fixture
def identify(tmp_path):
    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "dogbot", "identify", *arguments],
            cwd=tmp_path,
            env=os.environ | {"DOGBOT_MODEL": "densenet"},
            capture_output=True,
            text=True,
        )

    return run


def test_json_has_a_line_for_each_file_spelled_as_given(identify, shared, tmp_path):
    (tmp_path / "b.txt").write_text("hello")
    pug, person = (f"{shared}/formats/./{name}" for name in ("zPug_3.heic", "hopper.webp"))
    done = identify("--json", "--top", "2", pug, "./b.txt", person, "gone.jpg")
    dog, text, human, gone = map(json.loads, done.stdout.splitlines())

    assert done.returncode == 1
    assert text == {"file": "./b.txt", "error": "not an image"}
    assert gone == {"file": "gone.jpg", "error": "no such file or directory"}
    assert (dog["file"], dog["kind"], human["kind"]) == (pug, "dog", "human")
    assert (dog["sure"], human["sure"]) == (True, False)
    assert len(dog["breeds"]) == 2
    assert dog["breeds"][0] == {
        "id": "pug",
        "name": "Pug",
        "probability": pytest.approx(1, abs=0.1),
    }
    assert dog["subjects"] == [
        {
            "kind": "dog",
            "box": [0, 0, 1, 1],
            "sure": True,
            "breeds": dog["breeds"],
            "doubt": None,
            "cross": None,
        }
    ]


def test_a_folder_gives_its_photos_and_passes_over_the_rest(identify, tmp_path):
    names = ["album/A.JPG", "album/more/b.png"]
    for name in [*names, "album/._A.JPG", "album/.thumbnails/c.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (64, 64)).save(tmp_path / name)
    (tmp_path / "album/Thumbs.db").write_text("junk")
    done = identify("--json", "album")
    assert done.returncode == 0
    assert [json.loads(line) for line in done.stdout.splitlines()] == [
        {"file": name, "kind": "other", "sure": False, "breeds": [], "subjects": []}
        for name in names
    ]


def test_the_table_keeps_odd_names_as_text(identify, tmp_path):
    (tmp_path / "empty").mkdir()
    name = os.fsdecode(b"[bold]\x1b[2J\xff.png")
    Image.new("RGB", (64, 64)).save(tmp_path / name)
    assert [line.split(None, 2) for line in identify(name, "empty").stdout.splitlines()] == [
        ["File", "Kind", "Breeds"],
        ["[bold]\\x1b[2J\\udcff.png", "other"],
        ["empty", "error", "no photos in this folder"],
    ]
