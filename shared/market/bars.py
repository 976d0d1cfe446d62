"""Bar times: when a bar opens and closes, and which bars had closed by a given time."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise

from shared.events.alerts import Asset
from shared.market.series import CLOSES_AT, Series
from shared.market.source import Bar
from shared.trading.hours import Session, keeps_nyse_hours, trading_day, trading_hours
from shared.trading.levels import sessions_a_bar

MAX_BARS = 300
MIN_VOLUME_SESSIONS = 3
DAY = timedelta(days=1)
THIN_TRADING = timedelta(minutes=30)  # A quiet stock has no bar for some minutes.

_SPLIT_GAP = 0.2  # Of the price. A smaller gap between two bars is not checked for a split.


@lru_cache(maxsize=256)
def bars_needed(asset: Asset, timeframe: str) -> int:
    """300, or more short ones, so that relative volume has earlier sessions to compare with."""
    a_session = 1 / max(sessions_a_bar(asset, timeframe), sessions_a_bar(asset, "1m"))
    return max(MAX_BARS, round(MIN_VOLUME_SESSIONS * a_session) + MIN_VOLUME_SESSIONS + 1)


def closed_by(bars: Sequence[Bar], as_of: datetime, most: int = MAX_BARS) -> list[Bar]:
    """The latest of the bars that had closed by then."""
    if isinstance(bars, Series):
        return bars.closed_by(as_of, most)
    end = bisect_right(bars, as_of, key=CLOSES_AT)
    return list(bars[max(end - most, 0) : end])


def closed_after(bars: Sequence[Bar], since: datetime, as_of: datetime) -> list[Bar]:
    """The bars that closed after `since` and by `as_of`."""
    first = bisect_right(bars, since, key=CLOSES_AT)
    end = bisect_right(bars, as_of, key=CLOSES_AT)
    return list(bars[first:end])


def rescaled(bars: Sequence[Bar], factor: float) -> list[Bar]:
    """The bars adjusted by a split factor, to six digits, so that 33.33333 times 3 is 100."""
    if factor == 1:
        return list(bars)

    def scale(price: float) -> float:
        return float(f"{price * factor:.6g}")

    return [
        Bar(opens, closes, scale(opening), scale(high), scale(low), scale(close))
        for opens, closes, opening, high, low, close, _ in bars
    ]


def intraday_span(opens: datetime, asset: Asset, length: timedelta) -> Session:
    """The span of an intraday bar. The last one of a session ends at the close."""
    if keeps_nyse_hours(asset):
        bell = trading_hours(asset, trading_day(asset, opens)).closes
        if opens < bell < opens + length:
            return Session(opens, bell)
    return Session(opens, opens + length)


def day_of(asset: Asset, daily: Bar) -> date:
    """A daily bar's date. Sources differ on where a day ends, but not on its middle."""
    return day_between(asset, daily.opens_at, daily.closes_at)


@lru_cache(maxsize=4096)
def day_between(asset: Asset, opens: datetime, closes: datetime) -> date:
    return trading_day(asset, opens + (closes - opens) / 2)


def end_of_whole_days(asset: Asset, daily: list[Bar], as_of: datetime) -> datetime | None:
    """A future's daily bar comes hours after its close. A stock's is needed to check the scale."""
    if not keeps_nyse_hours(asset):
        return trading_hours(asset, trading_day(asset, as_of) - DAY).closes
    return min(as_of, trading_hours(asset, day_of(asset, daily[-1])).closes) if daily else None


def has_large_gap(bars: list[Bar]) -> bool:
    return any(abs(b.open - a.close) > _SPLIT_GAP * abs(a.close) for a, b in pairwise(bars))


def have_same_scale(finer: list[Bar], daily: list[Bar]) -> bool:
    """Just after a split, the daily bars may be adjusted and the intraday ones not yet."""
    if not daily:
        return True
    low, high = min(bar.low for bar in daily), max(bar.high for bar in daily)
    closes = (bar.close for bar in finer if bar.opens_at < daily[-1].closes_at)
    return all(low - abs(low) / 10 <= close <= high + abs(high) / 10 for close in closes)
