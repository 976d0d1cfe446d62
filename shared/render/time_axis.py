"""The labels of a candle chart's time axis. Times are New York's, as on the card."""

import math
from collections.abc import Sequence
from datetime import date, timedelta

from shared.events.alerts import Asset
from shared.formats.times import show_date, show_day, show_time
from shared.market.bars import DAY, day_of
from shared.market.source import Bar
from shared.trading.hours import NEW_YORK, new_york_date
from shared.trading.timeframes import candle_length

_MOST_LABELS = 4.5  # That fit side by side.
_ROUND_MINUTES = (1, 5, 15, 30, 60, 120, 180, 360)
_NEEDS_YEAR = timedelta(days=200)


def time_labels(bars: Sequence[Bar], asset: Asset, timeframe: str, slots: int) -> dict[int, str]:
    """Labels by the index of their bar, on an axis that has room for `slots` bars."""
    if (length := candle_length(timeframe) or DAY) < DAY:
        return _intraday_labels(bars, length, math.ceil(slots / _MOST_LABELS))
    needs_year = bars[-1].opens_at - bars[0].opens_at > _NEEDS_YEAR
    places = range(len(bars) - 1, -1, -math.ceil(slots / 3.5))
    days = {place: day_of(asset, _first_hours(bars[place])) for place in places}
    return {place: f"{day:%b %Y}" if needs_year else show_day(day) for place, day in days.items()}


def bar_time(bar: Bar, asset: Asset, timeframe: str) -> str:
    """When an intraday bar opened, or the last day of a longer one."""
    if (candle_length(timeframe) or DAY) < DAY:
        return show_time(bar.opens_at)
    return show_date(last_day_of(asset, bar))


def last_day_of(asset: Asset, bar: Bar) -> date:
    return day_of(asset, bar._replace(opens_at=max(bar.opens_at, bar.closes_at - DAY)))


def _first_hours(bar: Bar) -> Bar:
    return bar._replace(closes_at=min(bar.closes_at, bar.opens_at + DAY * 0.6))


def _intraday_labels(bars: Sequence[Bar], length: timedelta, gap: int) -> dict[int, str]:
    """Each day's first bar has its date, and round times fill the space that is left."""
    labels: dict[int, str] = {}

    def add(place: int, label: str) -> None:
        if all(abs(place - other) >= gap for other in labels):
            labels[place] = label

    for place in reversed(range(1, len(bars))):
        if (day := new_york_date(bars[place].opens_at)) != new_york_date(bars[place - 1].opens_at):
            add(place, show_day(day))
    # Where dates had to be left out, a time alone would not say which day it is on.
    days = len({new_york_date(bar.opens_at) for bar in bars})
    if len(labels) == days - 1 and days <= 2:
        wanted = gap * length / timedelta(minutes=1)
        step = next((each for each in _ROUND_MINUTES if each >= wanted / 2), _ROUND_MINUTES[-1])
        for place in reversed(range(len(bars))):
            at = bars[place].opens_at.astimezone(NEW_YORK)
            if (at.hour * 60 + at.minute) % step == 0 and not at.second:
                add(place, f"{at:%H:%M}")
    return dict(sorted(labels.items()))
