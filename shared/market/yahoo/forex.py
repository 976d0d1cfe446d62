"""The true closes of a currency pair's daily bars. Yahoo's own `Close` repeats the day's open."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import zip_longest

from shared.market.source import Bar

_MAX_GAP = timedelta(hours=4)  # On Fridays, trading ends up to three hours before the bar.


def with_true_closes(daily: Sequence[Bar], hourly: Sequence[Bar]) -> Iterator[Bar]:
    """Each day closes with its last hour, or else at the next open. With neither it is left out."""
    for bar, following in zip_longest(daily, daily[1:]):
        ended = bisect_right(hourly, bar.closes_at, key=lambda hour: hour.closes_at)
        if ended and bar.closes_at - hourly[ended - 1].closes_at <= _MAX_GAP:
            close = hourly[ended - 1].close
        elif following:
            close = following.open
        else:
            continue
        # After a weekend, the next open may lie where this day never traded.
        yield bar._replace(close=min(max(close, bar.low), bar.high))
