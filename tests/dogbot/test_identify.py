import csv
import io
import json
import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from core.verdict import Doubt, Kind
from dogbot.identifying.results import Result, per_folder
from dogbot.identifying.spreadsheet import Spreadsheet
from tests import harness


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
    for name in [
        *names,
        "album/._A.JPG",
        "album/.thumbnails/c.png",
        "album/@eaDir/A.JPG/d.jpg",
        "album/#recycle/e.jpg",
    ]:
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


def test_a_folder_of_dogs_becomes_a_spreadsheet_and_a_contact_sheet(identify, shared, tmp_path):
    sources = {"Zoë": ["pug/001", "pug/002"], "<b>two": ["beagle/001", "rottweiler/001"]}
    for folder, names in sources.items():
        (tmp_path / "dogs" / folder).mkdir(parents=True)
        for number, name in enumerate(names):
            photo = shared / f"photos/test/common/{name}.webp"
            shutil.copyfile(photo, tmp_path / "dogs" / folder / f"{number}.webp")
    (tmp_path / "dogs/Zoë/broken.jpg").touch()

    done = identify("--csv", "--per-folder", "--report", "sheet.html", "dogs")

    assert done.stdout.startswith("\ufeff")
    broken, two, pug = csv.DictReader(io.StringIO(done.stdout[1:]))
    assert (broken["kind"], broken["note"], done.returncode) == ("error", "not an image", 1)
    assert (two["sure"], "different dogs" in two["note"]) == ("no", True)
    expected = {"file": "dogs/Zoë", "sure": "yes", "breed_1": "Pug", "size": "small", "photos": "2"}
    assert expected.items() <= pug.items()
    assert int(pug["percent_1"]) > 80
    assert all(pug[column] for column in ("breed_3", "percent_3", "group"))
    assert "2 folders: 2 with a dog (1 sure, 1 unsure). 1 error." in done.stderr
    page = (tmp_path / "sheet.html").read_text()
    assert page.index("dogs/&lt;b&gt;two") < page.index("dogs/Zoë")
    assert page.count("data:image/jpeg") == 4


def test_the_model_option_outranks_the_setting(identify):
    assert "nowhere is not a model folder" in identify("--model", "nowhere", "a.jpg").stderr


def row_of(result, separator=","):
    Spreadsheet(output := io.StringIO(), separator).add(result)
    (row,) = csv.DictReader(io.StringIO(output.getvalue()[1:]), delimiter=separator)
    return row


@pytest.mark.parametrize("name", ["=1+1.jpg", "+a.jpg", "-a.jpg", "@a.jpg", "007", "May 3", "TRUE"])
def test_a_name_that_excel_would_compute_stays_text_and_the_same_path(name):
    assert row_of(Result(name, harness.dog()))["file"] == f"./{name}"


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("name", ['a;b,"c".jpg', "dogs/=1.jpg", "/dogs/007", "Бровко.png"])
def test_other_names_are_kept_as_they_are(name, separator):
    assert row_of(Result(name, harness.dog()), separator)["file"] == name


def test_neither_a_person_nor_an_unfamiliar_dog_is_given_a_breed():
    dog = harness.subject(Kind.DOG, "boxer", 0.99, sure=False)
    unfamiliar = harness.verdict(dog.model_copy(update={"doubt": Doubt.UNFAMILIAR}))
    for verdict in harness.human(), unfamiliar:
        row = row_of(Result("a.jpg", verdict))
        assert row["breed_1"] == row["size"] == row["group"] == ""


def test_a_folders_photos_with_no_dog_do_not_count():
    answers = {"rex/a.jpg": harness.human(), "rex/b.jpg": harness.dog(), "c.jpg": harness.verdict()}
    rex, loose = per_folder(Result(*each) for each in answers.items())
    assert (rex.path, rex.sure, rex.photos) == ("rex", True, ("rex/b.jpg",))
    assert (loose.path, loose.kind) == (".", "other")
