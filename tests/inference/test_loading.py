import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from core.errors import SetupError
from inference.cascade.lookalike import LookAlike
from inference.loading import describe, load_recognizer
from inference.model_files import preflight
from inference.model_files.catalogue import DENSENET, SHIPPED, SIGLIP
from inference.model_files.checkpoints import fetch
from inference.model_files.folder import MANIFEST, TENSORS, read_model, write_model


@pytest.fixture
def copy(tmp_path, on_cpu):
    folder = shutil.copytree(SHIPPED / "densenet", tmp_path / "model")
    return folder, on_cpu.model_copy(update={"model": str(folder)})


def test_a_missing_folder_names_the_choices(on_cpu):
    with pytest.raises(SetupError, match="default, large, densenet, classic"):
        load_recognizer(on_cpu.model_copy(update={"model": "densnet"}))


@pytest.mark.parametrize("change", [{"format": 4}, {"stages": {"first": "densenet-999"}}])
def test_a_newer_format_or_backbone_is_refused(copy, change):
    folder, settings = copy
    manifest = json.loads((folder / MANIFEST).read_bytes())
    (folder / MANIFEST).write_text(json.dumps(manifest | change))
    with pytest.raises(SetupError, match="newer dogbot"):
        load_recognizer(settings)


def test_a_breed_taken_out_of_the_manifest_is_refused(copy):
    folder, settings = copy
    manifest = json.loads((folder / MANIFEST).read_bytes())
    (folder / MANIFEST).write_text(json.dumps(manifest | {"breeds": manifest["breeds"][1:]}))
    with pytest.raises(SetupError, match="424 breeds"):
        load_recognizer(settings)


def test_another_models_weights_are_refused(copy):
    folder, settings = copy
    shutil.copy(SHIPPED / "default" / TENSORS, folder)
    with pytest.raises(SetupError, match="does not match"):
        load_recognizer(settings)


def test_backbones_come_from_a_folder_and_changed_ones_are_refused(copy, tmp_path):
    settings = copy[1].model_copy(update={"backbones_dir": tmp_path, "cache_dir": tmp_path})
    with pytest.raises(SetupError, match="is missing"):
        describe(settings)

    weights = tmp_path / DENSENET.download.repository / "model.safetensors"
    weights.parent.mkdir(parents=True)
    shutil.copy(fetch(DENSENET.download, copy[1]), weights)
    assert f"{DENSENET.download.repository} is here and intact" in describe(settings)

    weights.write_bytes(weights.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(SetupError, match="is not the timm/densenet121"):
        load_recognizer(settings)


@pytest.mark.parametrize(("memory", "disk", "cause"), [(1e9, 9e9, "memory"), (9e9, 5e8, "disk")])
def test_a_small_machine_is_told_before_the_download(on_cpu, monkeypatch, memory, disk, cause):
    monkeypatch.setattr(preflight, "is_at_hand", lambda *_: False)
    monkeypatch.setattr(preflight, "memory_bytes", lambda: memory)
    monkeypatch.setattr(preflight, "free_bytes", lambda _: disk)
    with pytest.raises(SetupError, match=f"of {cause}.*DOGBOT_MODEL=densenet"):
        preflight.check_resources([DENSENET.download, SIGLIP.download], on_cpu)
    preflight.check_resources([DENSENET.download], on_cpu)


def test_a_folder_cannot_offer_a_person_other_breeds():
    tensors = {
        "lookalike.breeds": np.frombuffer(b"taiwan-dog beagle stray", np.uint8),
        "lookalike.weight": np.ones((3, 4), np.float32),
        "lookalike.bias": np.array([9, 0, 9], np.float32),
    }
    model = replace(read_model(SHIPPED / "densenet"), tensors=tensors)
    guesses = LookAlike(model).guesses(np.ones(4, np.float32), None, top=5)
    assert [(guess.id, guess.probability) for guess in guesses] == [("beagle", 1)]


def with_backbone(backbone, tmp_path, on_cpu):
    """A copy of the shipped `densenet` model that runs this backbone at every stage."""
    model = read_model(SHIPPED / "densenet")
    manifest = model.manifest.model_copy(update={"stages": dict.fromkeys(model.stages, backbone)})
    write_model(tmp_path / "model", manifest, model.tensors)
    return on_cpu.model_copy(update={"model": str(tmp_path / "model"), "precision": "full"})


def test_a_folder_can_carry_its_own_weights_whole_or_over_a_download(on_cpu, tmp_path, shared):
    photo = (shared / "formats" / "pug.heic").read_bytes()
    stock = load_file(fetch(DENSENET.download, on_cpu))
    changed = {"features.norm5.bias": stock["features.norm5.bias"] + 0.2}
    save_file(changed, tmp_path / "changed.safetensors")
    save_file(stock | changed, tmp_path / "whole.safetensors")
    own = DENSENET.model_copy(update={"int8_ranges_file": None, "folder": tmp_path})

    def breeds(**changes):
        settings = with_backbone(own.model_copy(update=changes), tmp_path, on_cpu)
        return load_recognizer(settings).identify([photo])[0].breeds

    over_download = breeds(weights_file="changed.safetensors")
    assert over_download == breeds(weights_file="whole.safetensors", download=None) != breeds()


def test_a_backbones_file_that_is_changed_or_lies_elsewhere_is_refused(copy):
    folder, settings = copy
    (folder / DENSENET.int8_ranges_file).write_bytes(b"other")
    with pytest.raises(SetupError, match="missing or changed"):
        load_recognizer(settings)
    manifest = (folder / MANIFEST).read_text().replace(DENSENET.int8_ranges_file, "../secret")
    (folder / MANIFEST).write_text(manifest)
    with pytest.raises(SetupError, match="int8_ranges_file"):
        load_recognizer(settings)
