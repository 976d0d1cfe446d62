import pytest

from services.monitor.worker import run
from tests.support import QUICK


@pytest.fixture
def start_monitor(real_bus, make_settings, start):
    """Starts a monitor that reads the given market and polls it every 50 ms."""
    settings = make_settings(COMMITTEE_POLL_SECONDS=0.05)
    return lambda market: start(run(real_bus, settings, market, QUICK))
