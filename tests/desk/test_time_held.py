"""A signal's page gives the time held in the unit of its hold."""

from datetime import timedelta

import pytest

from shared.events.outcomes import SignalGraded
from tests.auditor.bars import QUIET, a_long, graded, intraday, past, rejected
from tests.builders import NOW, received
from tests.desk.visits import BEARER, showing

SCALP = a_long(fired_at=NOW, timeframe="5m", hold="50m")


@pytest.fixture
def history():
    grade = graded(SCALP, past(), intraday(NOW, QUIET, (100, 101, 97, 98), minutes=5))
    event = SignalGraded(at=NOW + timedelta(hours=6), signal=SCALP, grade=grade)
    return [received(SCALP), rejected(SCALP), event]


async def test_an_intraday_trade_was_held_for_minutes(visitor):
    visitor.headers.update(BEARER)

    html = await showing(visitor, f"/signals/{SCALP.id}", "In at 100")

    assert "held 10 trading minutes" in html
