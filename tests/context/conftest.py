import pytest

from tests.context.desk import Desk
from tests.fakes.upstream import fake_upstream


@pytest.fixture
async def upstream():
    async with fake_upstream() as fake:
        yield fake


@pytest.fixture
def desk(real_bus, make_settings, tmp_path):
    return Desk(real_bus, make_settings, tmp_path)


@pytest.fixture
def short_deadline(monkeypatch):
    monkeypatch.setattr("shared.market.deadlines.DEADLINE_SECONDS", 0.5)
