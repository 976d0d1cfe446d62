import pytest

from shared.bus import Bus
from tests.bus.toys import TOYS


@pytest.fixture
async def bus(redis, namespace, clock):
    async with Bus(redis, namespace, clock, TOYS) as bus:
        yield bus


@pytest.fixture
async def proxied_bus(proxy, namespace, clock, tmp_path):
    async with Bus(proxy.url, namespace, clock, TOYS, tmp_path / "archive") as bus:
        yield bus


@pytest.fixture
async def real_bus(redis_url, namespace, clock):
    async with Bus(redis_url, namespace, clock, TOYS) as bus:
        yield bus
