"""An option that expires with no closing fill."""

from datetime import UTC, datetime, timedelta

import pytest

from shared.market.source import Bar
from shared.views.book import notice_lines
from tests.monitor.open_trades import Desk

PUT, CLOSES_AT = "AAPL260417P00095000", datetime(2026, 4, 17, 20, tzinfo=UTC)


@pytest.mark.parametrize(("close", "count"), [(91.5, 1), (95, 0), (99, 0)])
async def test_only_one_that_expired_in_the_money_is_reported_and_once(
    real_bus, clock, close, count
):
    desk, bars = Desk(real_bus, clock), []

    async def daily_bars(ticker, asset, as_of):
        return bars

    desk.market.daily_bars = daily_bars
    await desk.take()
    await desk.fill((PUT, -5, 2))
    clock.advance(seconds=(CLOSES_AT - clock()).total_seconds())
    assert await desk.look(minutes=30) == []  # The day's bar has not come yet.
    bars.append(Bar(CLOSES_AT - timedelta(hours=6.5), CLOSES_AT, 100, 100, 90, close))

    notices = await desk.look(minutes=20)
    desk.restart()

    assert await desk.look() == []
    assert [(each.signal_id, each.ping) for each in notices] == [("sig_AAPL", True)] * count
    assert all("bought 500 shares at 95.00" in each.text for each in notices)
    assert "no closing fill" in notice_lines(await desk.book(), clock())[1]
