import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.redis_fixtures", "tests.harness"]


@pytest.fixture(scope="session")
def shared():
    """The photos and reference files that lie beside the checkout and are not distributed."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "photos" / "index.csv").is_file():
        if os.environ.get("CI"):
            pytest.fail(f"CI needs {folder}")
        pytest.skip("needs the photo set in ../shared, which is not distributed")
    return folder
