"""Relative volume: a bar's volume against that of earlier bars of the same kind."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, timedelta
from itertools import islice, takewhile
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from shared.events.alerts import Asset
from shared.market.bars import DAY, MIN_VOLUME_SESSIONS
from shared.market.source import Bar
from shared.trading.hours import NEW_YORK, sessions_from
from shared.trading.timeframes import DAILY, candle_length

VOLUME_BARS = 20
_SAME_LENGTH = 0.15  # A half day or a short week differs from a whole one by more than this.


class RelativeVolume(NamedTuple):
    ratio: float
    average: float
    bars: int  # How many are in the average.


def relative_volume(
    bars: Sequence[Bar], asset: Asset, timeframe: str = DAILY
) -> RelativeVolume | None:
    """The last bar's volume against the mean of up to 20 earlier bars that are as long as it.

    Volume is always heavy at the open and the close, so an intraday bar is compared with those
    at the same time of day. None if there are too few, or if the asset has no volume of its own.
    """
    last = bars[-1]
    if asset in ("forex", "index") or not last.volume:
        return None
    if (candle_length(timeframe) or DAY) < DAY:
        earlier, fewest = list(islice(_at_same_time(bars, asset), VOLUME_BARS)), MIN_VOLUME_SESSIONS
    else:
        earlier, fewest = list(bars[-VOLUME_BARS - 1 : -1]), VOLUME_BARS // 2
    length = _length(last, asset)
    volumes = [
        bar.volume
        for bar in earlier
        if bar.volume and abs(_length(bar, asset) - length) <= _SAME_LENGTH * length
    ]
    if len(volumes) < fewest:
        return None
    return RelativeVolume(last.volume / fmean(volumes), fmean(volumes), len(volumes))


def _at_same_time(bars: Sequence[Bar], asset: Asset) -> Iterator[Bar]:
    """The earlier bars that opened at the last one's time of day, newest first."""
    local = bars[-1].opens_at.astimezone(UTC if asset == "crypto" else NEW_YORK)
    while (opens := (local := local - DAY).astimezone(UTC)) >= bars[0].opens_at:
        if (bar := bars[bisect_left(bars, opens, key=attrgetter("opens_at"))]).opens_at == opens:
            yield bar


def _length(bar: Bar, asset: Asset) -> timedelta:
    """Its trading time, so that a week with a holiday is a short one."""
    if (span := bar.closes_at - bar.opens_at) < 2 * DAY:
        return span
    days = takewhile(lambda each: each.opens < bar.closes_at, sessions_from(asset, bar.opens_at))
    return sum((closes - opens for opens, closes in days), timedelta())
