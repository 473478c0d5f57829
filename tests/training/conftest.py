import pytest

from core.settings import Settings


@pytest.fixture
def settings(tmp_path):
    """No Redis, and nothing left in the user's cache."""
    return Settings(_env_file=None, cache_dir=tmp_path / "cache", device="cpu", precision="full")
