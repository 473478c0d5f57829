import pytest

from core.settings import Settings
from inference.loading import load_recognizer
from training.data.photo_sets import read_photo_set, sample


@pytest.fixture(scope="session")
def on_cpu():
    return Settings(_env_file=None, device="cpu", precision="auto")


@pytest.fixture(scope="session")
def default(on_cpu):
    return load_recognizer(on_cpu.model_copy(update={"model": "default"}))


@pytest.fixture(scope="session")
def large(on_cpu):
    return load_recognizer(on_cpu.model_copy(update={"model": "large"}))


@pytest.fixture(scope="session")
def densenet(on_cpu):
    return load_recognizer(on_cpu.model_copy(update={"model": "densenet"}))


@pytest.fixture(scope="session")
def test_photos(shared, on_cpu):
    """A fixed sample of one set of the test split."""
    folders = [shared / "photos", shared / "everyday"]
    photos = read_photo_set(folders, on_cpu, for_training=False).select("test")
    return lambda name, count: sample([p for p in photos if p.set == name], count, lambda _: 0)
