"""Bar times: when a bar opens and closes, and which bars had closed by a given time."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from operator import attrgetter

from shared.events.alerts import Asset
from shared.market.source import Bar
from shared.trading.hours import Session, keeps_nyse_hours, trading_day, trading_hours
from shared.trading.levels import sessions_a_bar

MAX_BARS = 300
MIN_VOLUME_SESSIONS = 3
DAY = timedelta(days=1)
THIN_TRADING = timedelta(minutes=30)  # A quiet stock has no bar for some minutes.

_CLOSES_AT = attrgetter("closes_at")


def bars_needed(asset: Asset, timeframe: str) -> int:
    """300, or more short ones, so that relative volume has earlier sessions to compare with."""
    a_session = 1 / max(sessions_a_bar(asset, timeframe), sessions_a_bar(asset, "1m"))
    return max(MAX_BARS, round(MIN_VOLUME_SESSIONS * a_session) + MIN_VOLUME_SESSIONS + 1)


def closed_by(bars: Sequence[Bar], as_of: datetime, most: int = MAX_BARS) -> list[Bar]:
    """The latest of the bars that had closed by then."""
    end = bisect_right(bars, as_of, key=_CLOSES_AT)
    return list(bars[max(end - most, 0) : end])


def closed_after(bars: Sequence[Bar], since: datetime, as_of: datetime) -> list[Bar]:
    """The bars that closed after `since` and by `as_of`."""
    first = bisect_right(bars, since, key=_CLOSES_AT)
    end = bisect_right(bars, as_of, key=_CLOSES_AT)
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
    return trading_day(asset, daily.opens_at + (daily.closes_at - daily.opens_at) / 2)
