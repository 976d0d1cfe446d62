from datetime import datetime

import pytest

from shared.trading.holding import default_hold, hold_ends, hold_sessions, show_hold
from shared.trading.hours import NEW_YORK


def new_york(text):
    return datetime.fromisoformat(text).replace(tzinfo=NEW_YORK)


@pytest.mark.parametrize(
    ("timeframe", "hold"),
    [
        ("15s", "10m"),
        ("5m", "50m"),
        ("30m", "5h"),
        ("4h", "40h"),
        ("1d", "10d"),
        (None, "10d"),
        ("100r", "10d"),
        ("1w", "10w"),
        ("1mo", "42w"),
        ("12mo", "52w"),
    ],
)
def test_a_trade_gets_ten_bars_of_its_timeframe(timeframe, hold):
    assert default_hold(timeframe) == hold


@pytest.mark.parametrize(
    ("asset", "starts", "hold", "ends"),
    [
        ("stock", "2026-03-10 10:00", "90m", "2026-03-10 11:30"),
        ("stock", "2026-03-10 07:00", "90m", "2026-03-10 11:00"),
        ("stock", "2026-03-06 15:30", "90m", "2026-03-09 10:30"),  # The clocks change between.
        ("stock", "2026-11-27 12:30", "1h", "2026-11-30 10:00"),  # A half day.
        ("stock", "2026-03-10 15:00", "1h", "2026-03-10 16:00"),
        ("stock", "2026-03-31 10:00", "3d", "2026-04-06 16:00"),  # Good Friday is between.
        ("stock", "2026-03-10 09:30", "1d", "2026-03-10 16:00"),
        ("stock", "2026-03-13 16:00", "2w", "2026-03-27 16:00"),
        ("future", "2026-03-13 16:30", "1h", "2026-03-15 18:30"),
        ("crypto", "2026-03-14 19:30", "1h", "2026-03-14 20:30"),
        ("crypto", "2026-03-13 20:00", "1w", "2026-03-20 20:00"),
    ],
)
def test_a_hold_counts_only_trading_time(asset, starts, hold, ends):
    assert hold_ends(asset, new_york(starts), hold) == new_york(ends)


def test_holds_can_be_compared_and_read():
    assert [hold_sessions("stock", each) for each in ("195m", "3d", "6w")] == [0.5, 3, 30]
    assert [show_hold(each) for each in ("90m", "1d")] == ["90 trading minutes", "1 session"]
