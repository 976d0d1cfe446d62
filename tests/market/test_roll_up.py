from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.market.bars import closed_by
from shared.market.roll_up import roll_up
from shared.market.source import Bar
from shared.trading.hours import NEW_YORK, session, whole_day
from tests.context.desk import trading_days


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=NEW_YORK)


def rising(first, count, minutes=5):
    """Bars that open at 100, 101, 102 and so on."""
    step = timedelta(minutes=minutes)
    return [
        Bar(at(first) + n * step, at(first) + (n + 1) * step, 100 + n, 102 + n, 99 + n, 101 + n, 10)
        for n in range(count)
    ]


def days(count, last):
    return [
        Bar(*session(day), 100 + n, 102 + n, 99 + n, 101 + n, 10)
        for n, day in enumerate(trading_days(count, last))
    ]


def spans(bars, form="%H:%M"):
    return [
        "-".join(f"{each.astimezone(NEW_YORK):{form}}" for each in (bar.opens_at, bar.closes_at))
        for bar in bars
    ]


def test_a_stocks_hours_start_at_the_open_and_leave_out_extended_trading():
    hours = roll_up(rising("2026-03-09 09:00", 96), "stock", "1h")

    assert hours[0] == Bar(at("2026-03-09 09:30"), at("2026-03-09 10:30"), 106, 119, 105, 118, 120)
    assert spans(hours[-2:]) == ["14:30-15:30", "15:30-16:00"]


@pytest.mark.parametrize(
    ("asset", "first", "count", "expected"),
    [
        ("stock", "2026-03-09 09:30", 78, ["09:30-13:30", "13:30-16:00"]),
        ("stock", "2025-11-28 09:30", 42, ["09:30-13:00"]),  # A half day.
        ("stock", "2026-03-09 09:35", 77, ["13:30-16:00"]),
        ("stock", "2026-03-09 09:30", 77, ["09:30-13:30"]),
        ("future", "2026-03-09 10:00", 144, ["10:00-14:00", "14:00-17:00", "18:00-22:00"]),
        ("forex", "2026-03-09 13:00", 96, ["13:00-17:00", "17:00-21:00"]),
        ("crypto", "2026-03-14 16:00", 96, ["16:00-20:00", "20:00-00:00"]),
    ],
)
def test_four_hour_bars_count_from_each_markets_open_and_are_whole(asset, first, count, expected):
    assert spans(roll_up(rising(first, count), asset, "4h")) == expected


@pytest.mark.parametrize(
    ("timeframe", "count", "last", "expected"),
    [
        ("1w", 11, date(2026, 4, 2), ["Mar 23-Mar 27", "Mar 30-Apr 02"]),  # Then Good Friday.
        ("1w", 9, date(2026, 3, 12), ["Mar 02-Mar 06"]),
        ("1w", 4, date(2026, 1, 2), ["Dec 29-Jan 02"]),
        ("1mo", 44, date(2026, 3, 9), ["Feb 02-Feb 27"]),
        ("2d", 5, date(2026, 1, 8), ["Jan 02-Jan 05", "Jan 06-Jan 07"]),
    ],
)
def test_weeks_and_months_are_whole_ones(timeframe, count, last, expected):
    assert spans(roll_up(days(count, last), "stock", timeframe), "%b %d") == expected


@given(st.integers(1, 78), st.sampled_from(["10m", "45m", "1h", "4h", "1d"]))
def test_later_bars_change_nothing_that_had_closed(known, timeframe):
    bars = rising("2026-03-09 09:30", 78)

    later = closed_by(roll_up(bars, "stock", timeframe), bars[known - 1].closes_at)

    assert later == roll_up(bars[:known], "stock", timeframe)


def test_a_currencys_sunday_bar_begins_the_next_week():
    dates = [date(2026, 3, day) for day in (2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13)]
    bars = [Bar(*whole_day(day, UTC), *[day.day] * 4) for day in dates]

    assert [(week.open, week.close) for week in roll_up(bars, "forex", "1w")] == [(2, 6), (8, 13)]


@pytest.mark.parametrize("missing", range(5, 10))
def test_a_week_that_lacks_a_day_has_no_volume(missing):
    bars = days(15, date(2026, 3, 20))
    del bars[missing]

    assert [week.volume for week in roll_up(bars, "stock", "1w")] == [50, None, 50]
