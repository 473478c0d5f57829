from functools import partial

import pytest

from bot.storage.history import correction_counts
from core.redis import connect


@pytest.fixture
async def redis(settings):
    """The durable server."""
    async with connect(settings.redis_url, settings.namespace) as client:
        yield client


@pytest.fixture
def counts(redis, settings):
    """Reads the counts of corrections."""
    return partial(correction_counts, redis, settings.namespace)
