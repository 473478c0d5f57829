import pytest

from tests.harness import dog


@pytest.fixture
def ann(telegram):
    return telegram.user("Ann")


@pytest.fixture
def bob(telegram):
    return telegram.user("Bob")


@pytest.fixture
def group(telegram, ann):
    """Ann's supergroup, in privacy mode."""
    return telegram.group(ann, kind="supergroup")


@pytest.fixture
def open_group(telegram, ann):
    """Ann's supergroup, where the bot sees every message."""
    telegram.switches.privacy_mode = False
    return telegram.group(ann, kind="supergroup")


@pytest.fixture
def beagle(recognizer):
    return recognizer.photo(dog("beagle"))


@pytest.fixture
def pug(recognizer):
    return recognizer.photo(dog("pug"))
