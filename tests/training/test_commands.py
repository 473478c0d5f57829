"""`dogbot train` and `dogbot evaluate`, as a user runs them."""

import base64
import json
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from dogbot import train
from dogbot.cli import main
from inference.model_files.catalogue import SHIPPED
from inference.model_files.folder import read_model
from training.classic.backbones import BACKBONES
from training.classic.recipes import RECIPES
from training.data.photo_sets import read_photo_set
from training.evaluation.degradations import DEGRADATIONS, file_of

from .pictures import write, write_breeds

ODD_NAME = "<b>Rex & $x_$ [red]"


@pytest.fixture
def dogbot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, model="default"):
        monkeypatch.setenv("DOGBOT_MODEL", model)
        status = main(command.split())
        return status, *capsys.readouterr()

    return run


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.tags, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_shelters_own_folders_become_a_model_and_a_report(dogbot, shared, tmp_path):
    for breed, folder in ("beagle", "Beagle"), ("samoyed", "samoyed"), ("pug", ODD_NAME):
        (tmp_path / "dogs" / folder).mkdir(parents=True)
        for path in sorted((shared / "photos/train/breeds" / breed).iterdir())[-15:]:
            (tmp_path / "dogs" / folder / path.name).symlink_to(path)
    (tmp_path / "dogs" / "Beagle" / "vet.txt").write_text("bill")

    status, out, err = dogbot("train transfer --data dogs --out model --epochs 6")
    assert status == 0
    assert "3 breeds: 33 photos to train on, 6 to validate on" in out
    assert "vet.txt: not an image" in err

    status, out, _ = dogbot("evaluate --data dogs --json figures.json", model="model")
    result = json.loads((tmp_path / "figures.json").read_text())
    assert status == 0
    assert "Photos left out for having been used in training: 39." in out
    assert result["sets"]["breeds"]["top1"]["count"] == 6
    assert result["sets"]["breeds"]["top1"]["value"] >= 5 / 6
    assert "b-rex-x-red" in {next(iter(answer["breeds"])) for answer in result["answers"]}

    page = Page((tmp_path / "dogbot-report.html").read_text())
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert "b" not in page.tags
    assert "<b>Rex & $x $ [red]" in page.text
    charts = [link.partition(",")[2] for link in page.links if link.startswith("data:image/svg")]
    matrix, curves = (
        " ".join(ElementTree.fromstring(base64.b64decode(chart)).itertext()) for chart in charts
    )
    assert "validation" in curves
    assert "There are too few photos to tell" in page.text
    assert "The shipped densenet model gets" in page.text
    assert "6,956,931 parameters, of which 3,075 were trained" in page.text
    assert "Augmentation" not in page.text
    assert "<b>Rex & $x $ [red]" in matrix


def test_photos_add_to_the_shipped_model_and_are_cross_validated(dogbot, shared, tmp_path):
    common = shared / "photos/test/common"
    for breed, folder in ("beagle", "Beagle"), ("pug", "Pug"), ("dalmatian", "Firehouse dog"):
        shutil.copytree(common / breed, tmp_path / "dogs" / folder, copy_function=shutil.copyfile)
    new = tmp_path / "dogs" / "Firehouse dog"
    (new / "description.txt").write_text("Spotted & brave.\n")
    (new / "001.webp").rename(new / "cover.webp")
    shutil.copyfile(common / "rottweiler/001.webp", tmp_path / "dogs/Pug/misfiled.webp")

    assert dogbot("train densenet --data dogs --out model")[0] == 0

    model, shipped = read_model(tmp_path / "model"), read_model(SHIPPED / "densenet")
    *kept, label = model.manifest.breeds
    assert tuple(kept) == shipped.manifest.breeds
    assert (label.name, label.description) == ("Firehouse Dog", "Spotted & brave.")
    assert (tmp_path / "model" / label.photo).read_bytes().startswith(b"\xff\xd8")
    for name in "breed.weight", "second_home_breed.weight":
        changed = np.flatnonzero((model.tensors[name][:-1] != shipped.tensors[name]).any(1))
        assert {kept[row].id for row in changed} <= {"beagle", "pug"}

    _, out, _ = dogbot(f"identify --model model --json {common}/boxer/001.webp")
    assert json.loads(out)["breeds"][0]["id"] == "boxer"

    status, out, _ = dogbot("evaluate --model model --data dogs --json out.json")
    result = json.loads((tmp_path / "out.json").read_text())
    assert status == 0
    assert "cross-validated" in out
    assert len(result["answers"]) == len(list(tmp_path.glob("dogs/*/*.webp")))
    ours, theirs = (figures["top1"]["value"] for figures in result["models"].values())
    assert ours > 0.8 > theirs
    assert result["probably_mislabelled"] == ["dogs/Pug/misfiled.webp"]
    page = Page((tmp_path / "dogbot-report.html").read_text())
    assert "Labelled Pug" in page.text
    assert "Top-1: The first breed that it names is right." in page.text
    assert not re.search("Learning curves|Architecture|Augmentation|Skipped", page.text)


def test_a_student_sets_a_runs_options_and_compares_runs(dogbot, tmp_path):
    write_breeds(tmp_path / "dogs", 5)
    recipe = "train scratch-augmented --data dogs --epochs 1 --out"

    _, layers, _ = dogbot(f"{recipe} a --show-layers")
    assert re.search(r"Conv2d 3x3, stride 1 +16 x 112 x 112 +432", layers)
    assert not (tmp_path / "a").exists()
    assert dogbot(f"{recipe} a")[0] == dogbot(f"{recipe} b")[0] == 0
    assert dogbot(f"{recipe} b --replace --learning-rate 0.0125 --batch-size 4")[0] == 0
    assert read_model(tmp_path / "a").id != read_model(tmp_path / "b").id

    _, out, _ = dogbot("evaluate --model a --compare b --no-baseline --data dogs")
    text = Page((tmp_path / "dogbot-report.html").read_text()).text
    assert re.search(r"Side by side.*\na +3 .*\nb +3 ", out, re.DOTALL)
    assert "0.0125" in text
    assert "Each epoch sees another random view" in text


@pytest.mark.parametrize("recipe", ["densenet", "scratch-augmented --epochs 1"])
def test_people_and_others_teach_the_kind_head(dogbot, tmp_path, recipe):
    write_breeds(tmp_path / "dogs", 5)
    write(tmp_path / "people", 8, (240, 240, 60))
    write(tmp_path / "others", 8, (20, 20, 20))
    folders = "--data dogs --people people --others others"

    assert dogbot(f"train {recipe} {folders} --out model")[0] == 0
    quick = "--no-baseline --no-cross-validation"
    assert dogbot(f"evaluate {folders} {quick} --json out.json", model="model")[0] == 0

    # Only a head that was taught so calls a yellow blob a human.
    kinds = json.loads((tmp_path / "out.json").read_text())["kinds"]
    assert kinds["human"]["called_human"]["value"] == kinds["other"]["called_other"]["value"] == 1
    gallery = Page((tmp_path / "dogbot-report.html").read_text()).text.rpartition("Gallery")[2]
    assert re.search("Dogs.*People.*who looks like.*Neither", gallery, re.DOTALL)


def test_the_classic_model_also_reports_each_check_alone(dogbot, shared, tmp_path):
    (tmp_path / "index.csv").write_text(
        "path,kind,breeds\n"
        f"{shared}/formats/pug.heic,dog,pug\n"
        f"{shared}/photos/test/people/001.webp,human,\n"
    )

    _, out, _ = dogbot("evaluate --data . --json out.json", model="classic")

    checks = json.loads((tmp_path / "out.json").read_text())["checks"]
    assert [checks[kind]["dog_check"]["value"] for kind in ("dog", "human")] == [1, 0]
    assert checks["human"]["face_check"]["value"] == 1
    assert "Photos of breeds that the model lacks count as wrong: 1." in out


def test_named_sets_get_their_own_figures(dogbot, shared, tmp_path):
    rows = (shared / "photos" / "index.csv").read_text().splitlines()
    kept = [row for row in rows if re.match(r"test/(people|others|same-dog)/", row)]
    (tmp_path / "test").symlink_to(shared / "photos" / "test")
    (tmp_path / "index.csv").write_text("\n".join([rows[0], *kept]))

    command = "evaluate --data . --sets people same-dog --sample 8 --degrade dim --json out.json"
    status, out, _ = dogbot(command, model="densenet")

    result = json.loads((tmp_path / "out.json").read_text())
    assert status == 0
    assert list(result["sets"]) == ["people", "same-dog", "all"]
    assert len(result["answers"]) == 16
    assert result["kinds"]["human"]["called_human"]["value"] > 0.5
    assert "Faces, by group" in out
    assert "Dogs with one answer" in out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train scratch --data nowhere --out m", "is not a folder"),
        ("train scratch --data dogs/beagle --out m", "not in a breed's folder"),
        ("train scratch --data one --out m", "two breeds or more"),
        ("train scratch --data few --out m", "at least three"),
        ("train scratch --data dogs --out m --people one", "both --people and --others"),
        ("train scratch --data dogs --out dogs/beagle/photo_0000.jpg", "Check --out"),
        ("train default --data dogs --out m --epochs 2", "has no epochs"),
        ("train default --data dogs --out m --no-augment", "Leave out --no-augment"),
        ("train scratch --data dogs --out m --backbone resnet18", "no pretrained network"),
        ("train default --data typo --out m", "Is 'Beagel' the Beagle?"),
        ("train scratch --data dogs --out taken", "Add --replace"),
        ("evaluate --data dogs --report dogs/beagle/photo_0000.jpg", "would overwrite"),
        ("evaluate --data dogs --compare dogs", "not a model folder"),
        ("train finetune --data dogs --out m --start-from dogs", "not a model folder"),
        ("evaluate --data dogs --sets rare", "Choose from: breeds"),
        ("evaluate --data dogs --report nowhere/r.html", "a folder that exists"),
    ],
)
def test_mistakes_end_with_one_line(dogbot, tmp_path, command, cause):
    write_breeds(tmp_path / "dogs", 4)
    write_breeds(tmp_path / "few", 2)
    write(tmp_path / "one" / "beagle", 5)
    write(tmp_path / "typo" / "Beagel", 3)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "model.json").touch()

    status, _, err = dogbot(command)

    assert status != 0
    assert cause in err.splitlines()[-1]
    assert not (tmp_path / "m" / "model.json").exists()


def test_the_command_offers_every_recipe():
    assert set(train.NETWORK_RECIPES) == set(RECIPES)
    assert set(train.BACKBONE_NAMES) == set(BACKBONES)


def test_each_degradation_changes_the_photo_in_its_own_way(tmp_path, settings):
    photo = read_photo_set(write_breeds(tmp_path / "dogs", 1), settings).photos[0]
    assert len({file_of(photo, way) for way in (None, *DEGRADATIONS)}) == 1 + len(DEGRADATIONS)
