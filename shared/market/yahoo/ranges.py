"""Which of Yahoo's intervals and dates give the bars of a timeframe."""

import math
from datetime import date, timedelta

from shared.events.alerts import Asset
from shared.market.bars import DAY, MAX_BARS
from shared.market.yahoo.client import INTRADAY_LOOKBACK
from shared.trading.holding import hold_sessions

_MINUTE = timedelta(minutes=1)
_WEEK_DAYS = 7  # The most of 1-minute bars in one request.
_LONG_WEEKEND_DAYS = 4
_MOST_HISTORY = timedelta(days=3653)


def interval_for(length: timedelta) -> int | None:
    """The minutes of Yahoo's longest bars that make up an intraday bar of this length."""
    fitting = (each for each in INTRADAY_LOOKBACK if not length % (each * _MINUTE))
    return max(fitting, default=None)


def first_daily_bar(length: timedelta, day: date) -> date:
    """The start of a year, so that the signals of a whole year share one request."""
    span = MAX_BARS * length * (1.5 if length.days < _WEEK_DAYS else 1)  # `2d` counts sessions.
    return date((day - min(span, _MOST_HISTORY)).year, 1, 1)


def days_for_bars(asset: Asset, length: timedelta) -> timedelta:
    """Enough calendar days to hold 300 intraday bars of this length."""
    sessions = hold_sessions(asset, f"{MAX_BARS * length // _MINUTE}m")
    return (math.ceil(sessions * 1.6) + _LONG_WEEKEND_DAYS) * DAY


def first_live_day(asset: Asset, length: timedelta, minutes: int, today: date) -> date:
    """The start of one request for the latest bars, no longer than it needs to be."""
    reach = (_WEEK_DAYS - 1) * DAY if minutes == 1 else INTRADAY_LOOKBACK[minutes]
    return today - min(days_for_bars(asset, length), reach)


def past_ranges(minutes: int, day: date, today: date) -> list[tuple[date, int | None]]:
    """The first day and the days of each request for the bars up to a past day.

    The ranges are fixed, so that many signals share each. There are none if Yahoo has no more.
    """
    oldest = today - INTRADAY_LOOKBACK[minutes]
    if day < oldest:
        return []
    if minutes > 1:
        return [(oldest, None)]
    saturday = _saturday_before(day)
    starts = (max(saturday - _WEEK_DAYS * DAY, oldest), max(saturday, oldest))
    ends = (saturday, saturday + _WEEK_DAYS * DAY)
    return [(a, (b - a).days) for a, b in zip(starts, ends, strict=True) if a < b]


def ranges_after(
    day: date, minutes_until: date, today: date
) -> list[list[tuple[int, date, int | None]]]:
    """For each series from `day` on, finest first, the minutes, first day and days of its requests.

    Minute bars come a week at a time, for the weeks from `day` to `minutes_until`.
    """
    series: list[list[tuple[int, date, int | None]]] = []
    recent, saturday = today - INTRADAY_LOOKBACK[1], _saturday_before(day)
    if saturday >= recent:
        weeks = range(0, max((minutes_until - saturday).days, 0) + 1, _WEEK_DAYS)
        series.append([(1, saturday + each * DAY, _WEEK_DAYS) for each in weeks])
    if minutes := next((each for each in (5, 60) if day > today - INTRADAY_LOOKBACK[each]), None):
        # Most grades look no more than a few weeks back, so they need not fetch the rest.
        first = recent if day > recent else today - INTRADAY_LOOKBACK[minutes]
        series.append([(minutes, first, None)])
    return series


def _saturday_before(day: date) -> date:
    return day - (day.weekday() + 2) % 7 * DAY
