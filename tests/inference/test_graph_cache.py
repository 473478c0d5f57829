import shutil

import numpy as np
import pytest

from core.errors import SetupError
from inference.model_files.catalogue import BY_ID, MOBILENET
from inference.model_files.checkpoints import fetch
from inference.runtimes import load_runtime
from inference.runtimes.agreement import cosines, run_both_paths
from inference.runtimes.compile import root_cause
from inference.runtimes.graph_cache import GraphCache
from inference.runtimes.template import SHIPPED_TEMPLATES, template_name

OTHER_SIZE = MOBILENET.model_copy(update={"id": "mobilenet-96", "side": 96})
PICTURES = [np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)]


@pytest.fixture(scope="module")
def features(on_cpu):
    return load_runtime(MOBILENET, on_cpu)(PICTURES)


@pytest.fixture
def own_cache(on_cpu, features, tmp_path):
    settings = on_cpu.model_copy(update={"cache_dir": tmp_path})
    folder = GraphCache(MOBILENET, settings).folder
    shutil.copytree(GraphCache(MOBILENET, on_cpu).folder, folder)
    return settings, folder


def zeroed(content):
    return content[: len(content) // 2] + bytes(4096) + content[len(content) // 2 + 4096 :]


@pytest.mark.parametrize("damage", [zeroed, lambda content: content[:1000], lambda _: b""])
def test_a_damaged_compiled_graph_is_made_again(own_cache, features, damage, caplog):
    settings, folder = own_cache
    for path in folder.glob("*.blob"):
        path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_array_equal(load_runtime(MOBILENET, settings)(PICTURES), features)
    assert caplog.text.count("is damaged") == 1
    load_runtime(MOBILENET, settings)(PICTURES)
    assert caplog.text.count("is damaged") == 1


def test_a_damaged_graph_is_compiled_again_and_old_graphs_go(own_cache, features):
    settings, folder = own_cache
    for path in folder.glob("*.blob"):
        path.write_bytes(zeroed(path.read_bytes()))
    (folder.parent / "mobilenet-224-old").mkdir()
    (folder.parent / "1234.blob").touch()
    (folder.parent / "detr-512-other").mkdir()
    np.testing.assert_array_equal(load_runtime(MOBILENET, settings)(PICTURES), features)
    left = {path.name for path in folder.parent.iterdir()}
    assert left == {folder.name, "detr-512-other", "lock"}


def test_a_failed_conversion_names_its_cause(on_cpu, tmp_path, monkeypatch):
    (tmp_path / "timm.py").write_text("raise ImportError('timm is broken\\nin two lines')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(SetupError, match=r"\(ImportError: timm is broken in two lines\)"):
        load_runtime(OTHER_SIZE, on_cpu.model_copy(update={"cache_dir": tmp_path})).compile()


def test_a_backbone_that_is_not_ours_is_exported_on_the_spot(on_cpu, tmp_path, test_photos):
    images = [photo.open(96) for photo in test_photos("common", 2)]
    settings = on_cpu.model_copy(update={"cache_dir": tmp_path})
    assert cosines(*run_both_paths(OTHER_SIZE, images, settings)).min() > 0.99


def test_without_torch_such_a_backbone_says_what_to_install(on_cpu, tmp_path, monkeypatch):
    monkeypatch.setattr("core.extras.find_spec", lambda _: None)
    with pytest.raises(SetupError, match="EXTRAS=torch"):
        load_runtime(OTHER_SIZE, on_cpu.model_copy(update={"cache_dir": tmp_path})).compile()


def test_the_package_has_the_graph_of_each_backbone_and_no_other(on_cpu):
    names = {template_name(b, on_cpu, int8=int8) for b in BY_ID.values() for int8 in (True, False)}
    assert names == {path.name for path in SHIPPED_TEMPLATES.iterdir()}, "run `make graphs`"


def test_the_cause_is_the_first_error_and_not_the_advice_around_it():
    advice = RuntimeError("Please refer to the documentation")
    advice.__context__ = AttributeError("no trace")
    assert root_cause(advice) == "AttributeError: no trace"


def test_a_cache_that_cannot_be_written_is_named(on_cpu, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match=r"Cannot write to .*DOGBOT_CACHE_DIR"):
        load_runtime(
            MOBILENET, on_cpu.model_copy(update={"cache_dir": tmp_path / "file"})
        ).compile()


def test_a_download_asks_for_its_pinned_revision(on_cpu, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "inference.model_files.checkpoints.try_to_load_from_cache", lambda *_, **__: None
    )
    monkeypatch.setattr(
        "inference.model_files.checkpoints.hf_hub_download",
        lambda *_, revision: asked.append(revision) or "file",
    )
    fetch(MOBILENET.download, on_cpu.model_copy(update={"backbones_dir": None}))
    assert asked == [MOBILENET.download.revision]
