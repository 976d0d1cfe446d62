"""When each bar of a file opens and closes, from the times that the file gives."""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise
from operator import lt
from statistics import multimode
from typing import NamedTuple

from shared.events.alerts import Asset
from shared.formats.dates import AmbiguousDate, detect_day_first, read_time
from shared.market.bars import intraday_span
from shared.market.folder.bar_layout import TIME_ZONE_HINT
from shared.trading.hours import (
    NEW_YORK,
    Session,
    keeps_nyse_hours,
    trading_day,
    trading_hours,
    whole_day,
)

_LONGEST_INTRADAY = timedelta(hours=12)


class BarTimes(NamedTuple):
    """When each bar of a file opens and closes, oldest first."""

    opens: tuple[datetime, ...]
    closes: tuple[datetime, ...]
    is_reversed: bool  # The file has the newest first.
    interval: timedelta | None  # None for daily bars.
    zoneless: list[datetime]


@lru_cache(maxsize=2)  # The files of one folder mostly have the same times.
def read_plain_times(
    written: tuple[str, ...], asset: Asset, zone: tzinfo | None, has_unknown_zone: bool
) -> BarTimes | None:
    """None unless each is clearly the time of a bar of its own, and they are in order."""
    try:
        stamps = [in_zone(each, zone) for each in _read_all(written)]
    except ValueError:
        return None
    zoneless = [stamp for stamp in stamps if stamp.tzinfo is None]
    interval, spans = bar_spans(stamps, asset, has_unknown_zone and bool(zoneless))
    if is_reversed := spans[0] > spans[-1]:
        spans.reverse()
    opens, closes = zip(*spans, strict=True)
    if not all(map(lt, opens, opens[1:])):
        return None
    return BarTimes(
        opens, cut_short(opens, closes) if interval else closes, is_reversed, interval, zoneless
    )


def _read_all(written: Sequence[str]) -> list[datetime]:
    try:
        return list(map(read_time, written))
    except AmbiguousDate:
        day_first = detect_day_first(written)
        return [read_time(each, day_first=day_first) for each in written]


def in_zone(stamp: datetime, zone: tzinfo | None) -> datetime:
    return stamp.replace(tzinfo=zone) if zone and not stamp.tzinfo else stamp


def bar_spans(
    stamps: list[datetime], asset: Asset, has_unknown_zone: bool
) -> tuple[timedelta | None, list[Session]]:
    """The length of the bars if they are intraday ones, and the span of each."""
    instants = [_instant(stamp, asset) for stamp in stamps]
    if not (interval := _intraday_interval(sorted(dict.fromkeys(instants)))):
        return None, [_daily_span(stamp, asset) for stamp in stamps]
    if has_unknown_zone and not keeps_nyse_hours(asset):
        raise ValueError(f"does not say whose time its bars are in: {TIME_ZONE_HINT}")
    return interval, [intraday_span(at, asset, interval) for at in instants]


def cut_short(opens: Sequence[datetime], closes: Sequence[datetime]) -> tuple[datetime, ...]:
    """A bar is cut short where the next one opens, as the last before a session is."""
    return (*map(min, opens[1:], closes), closes[-1])


def _instant(stamp: datetime, asset: Asset) -> datetime:
    return in_zone(stamp, UTC if asset == "crypto" else NEW_YORK).astimezone(UTC)


def _intraday_interval(instants: list[datetime]) -> timedelta | None:
    gaps = [later - at for at, later in pairwise(instants)]
    short = [gap for gap in gaps if gap <= _LONGEST_INTRADAY]
    return max(multimode(short)) if len(short) * 3 > len(gaps) else None


def _daily_span(stamp: datetime, asset: Asset) -> Session:
    """Yahoo labels a daily bar with its date; TradingView with its open, maybe the day before."""
    if stamp.time() == time():
        # Yahoo's currency day runs to midnight in London, hours past New York's 17:00.
        day = stamp.date()
        return whole_day(day, UTC) if asset == "forex" else trading_hours(asset, day)
    if stamp.tzinfo is None and keeps_nyse_hours(asset):
        return trading_hours(asset, stamp.date())
    return trading_hours(asset, trading_day(asset, _instant(stamp, asset)))
