import pytest

from core.redis import connect


@pytest.fixture
async def redis(settings):
    """The durable server."""
    async with connect(settings.redis_url, settings.namespace) as client:
        yield client
