import pytest

from core.redis import connect


@pytest.fixture
async def redis(settings):
    """The durable server, as the bot's memory reads it."""
    async with connect(settings.redis_url, settings.namespace, text=True) as client:
        yield client
