"""Combine bars into those of a longer timeframe, with the boundaries that TradingView uses."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import lru_cache
from itertools import chain, groupby

from shared.events.alerts import Asset
from shared.market.bars import DAY, THIN_TRADING, day_of
from shared.market.series import CLOSES_AT, OPENS_AT
from shared.market.source import Bar
from shared.trading.hours import Session, keeps_nyse_hours, session, trading_day, trading_hours
from shared.trading.timeframes import DAILY, UNITS, split_timeframe


def roll_up(bars: Sequence[Bar], asset: Asset, timeframe: str = DAILY) -> list[Bar]:
    """Bars of up to a day from intraday ones, or longer bars from daily ones.

    Intraday bars count from the session's open, so its last one may be short, and they leave out
    extended hours. Longer ones count from the start of the year. A bar that the given ones begin
    too late for, or end too early for, is left out.
    """
    count, unit = split_timeframe(timeframe)
    length = count * UNITS[unit]
    if length > DAY and unit in ("d", "w", "mo"):
        return list(_from_daily(bars, asset, count, unit))
    return list(_from_intraday(bars, asset, min(length, DAY)))


def in_regular_hours(bars: Sequence[Bar], asset: Asset) -> list[Bar]:
    return list(chain.from_iterable(inside for _, inside in _intraday_groups(bars, asset, DAY)))


def _from_intraday(bars: Sequence[Bar], asset: Asset, length: timedelta) -> Iterator[Bar]:
    late_start = THIN_TRADING if length == DAY else timedelta()
    for (opens, closes), inside in _intraday_groups(bars, asset, length):
        if bars[0].opens_at > opens + late_start or bars[-1].closes_at < closes:
            continue
        missing = max(inside[0].opens_at - opens, closes - inside[-1].closes_at)
        # Only the NYSE's short days are known; in other markets a short day may be a whole one.
        if missing <= THIN_TRADING or not keeps_nyse_hours(asset):
            yield _combine(inside, Session(opens, closes))


def _intraday_groups(
    bars: Sequence[Bar], asset: Asset, length: timedelta
) -> Iterator[tuple[Session, Sequence[Bar]]]:
    first = 0
    while first < len(bars):
        day = trading_day(asset, bars[first].opens_at)
        opens, closes = trading_hours(asset, day)
        step = closes - opens if length == DAY else length
        first = bisect_right(bars, opens, first, key=CLOSES_AT)
        while first < len(bars) and bars[first].opens_at < closes:
            starts = opens + max((bars[first].opens_at - opens) // step, 0) * step
            span = Session(starts, min(starts + step, closes))
            end = bisect_left(bars, span.closes, first, key=OPENS_AT)
            yield span, bars[first:end]
            first = end
        while first < len(bars) and trading_day(asset, bars[first].opens_at) == day:
            first += 1


def _from_daily(bars: Sequence[Bar], asset: Asset, count: int, unit: str) -> Iterator[Bar]:
    def period(day: date) -> tuple[int, int]:
        if unit == "w":
            # Only crypto ends its week on a Sunday. Futures and forex begin theirs then.
            year, week, _ = (day if asset == "crypto" else day + DAY).isocalendar()
            return year, (week - 1) // count
        index = day.month - 1 if unit == "mo" else _sessions_before(asset, day)
        return day.year, index // count

    for key, group in groupby(bars, lambda bar: period(day_of(asset, bar))):
        inside = list(group)
        first, last = day_of(asset, inside[0]), day_of(asset, inside[-1])
        if inside[0] is bars[0] and period(_next_session(asset, first, -DAY)) == key:
            continue
        final = last
        while period(following := _next_session(asset, final, DAY)) == key:
            final = following
        if inside[-1] is not bars[-1] or final == last:
            bar = _combine(inside, Session(inside[0].opens_at, trading_hours(asset, final).closes))
            # Without one of its days, its prices are still near the truth, but its volume is not.
            days, day = {day_of(asset, each) for each in inside}, final
            while day in days:
                day = _next_session(asset, day, -DAY)
            yield bar._replace(volume=None) if period(day) == key else bar


def _trades_on(asset: Asset, day: date) -> bool:
    if keeps_nyse_hours(asset):
        return session(day) is not None
    return asset == "crypto" or day.weekday() < 5


def _next_session(asset: Asset, day: date, step: timedelta) -> date:
    while not _trades_on(asset, day := day + step):
        pass
    return day


@lru_cache(maxsize=4096)
def _sessions_before(asset: Asset, day: date) -> int:
    """How many sessions the year has had before this day."""
    return sum(_trades_on(asset, day - back * DAY) for back in range(1, day.timetuple().tm_yday))


def _combine(bars: Sequence[Bar], span: Session) -> Bar:
    volumes = [bar.volume for bar in bars if bar.volume is not None]
    return Bar(
        opens_at=span.opens,
        closes_at=max(span.closes, bars[-1].closes_at),
        open=bars[0].open,
        high=max([bar.high for bar in bars]),
        low=min([bar.low for bar in bars]),
        close=bars[-1].close,
        volume=sum(volumes) if len(volumes) == len(bars) else None,
    )
