"""Bars from Yahoo: the requests for each timeframe, and how long each is cached."""

import math
from bisect import bisect_right
from collections.abc import Callable, Hashable
from datetime import date, datetime, timedelta
from typing import TypeVar

from shared.core.clock import Clock
from shared.events.alerts import Asset
from shared.market.bars import (
    DAY,
    bars_needed,
    closed_after,
    closed_by,
    day_of,
    end_of_whole_days,
    has_large_gap,
    have_same_scale,
    rescaled,
)
from shared.market.request_cache import CallCache
from shared.market.roll_up import roll_up
from shared.market.source import (
    LIVE_TOLERANCE,
    Bar,
    BarWindow,
    Market,
    NoData,
    SourceFailed,
)
from shared.market.yahoo.client import HISTORY, INTRADAY_LOOKBACK, History, YahooClient
from shared.market.yahoo.ranges import (
    first_daily_bar,
    first_live_day,
    interval_for,
    past_ranges,
    ranges_after,
)
from shared.market.yahoo.symbols import yahoo_symbol
from shared.trading.hours import (
    keeps_nyse_hours,
    new_york_date,
    next_close,
    trading_day,
    trading_hours,
)
from shared.trading.timeframes import candle_length, show_timeframe

T = TypeVar("T")

BARS_TTL = timedelta(minutes=5)
BAR_WINDOW_TTL = timedelta(minutes=30)  # Longer than a night's grading takes.


class YahooBars(Market):
    """The part of the source that reads bars."""

    name = "Yahoo"

    def __init__(self, clock: Clock, *, backtest: bool) -> None:
        self._clock, self._backtest = clock, backtest
        # Separate clients and caches, so that a queue or rate limit elsewhere delays no price.
        self._price_client, self._history_client = YahooClient(clock), YahooClient(clock)
        self._bars = CallCache(clock, threads=4, size=256)
        self._intraday_bars = CallCache(clock, threads=4, size=32)
        self._histories = CallCache(clock, threads=2, size=512)

    async def daily_bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        if self._backtest:  # Unadjusted for later splits, and one request serves a year of alerts.
            if past := (await self.bars_after(ticker, asset, as_of, as_of)).before:
                return past
            raise NoData(f"Yahoo has no bar of {ticker} that had closed by then")
        symbol, first = yahoo_symbol(ticker, asset), new_york_date(as_of) - HISTORY
        now = self._clock()
        ttl = min(BARS_TTL, next_close(now) - now)  # Alerts on daily bars fire at the bell.
        found = await self._bars.get(ttl, self._price_client.history, symbol, asset, first)
        if closed := closed_by(found.bars, as_of):
            return closed
        raise NoData(f"Yahoo has no bar of {symbol} that had closed by then")

    async def bars(self, ticker: str, asset: Asset, timeframe: str, as_of: datetime) -> list[Bar]:
        if (length := candle_length(timeframe) or DAY) == DAY:
            return await self.daily_bars(ticker, asset, as_of)
        symbol, name = yahoo_symbol(ticker, asset), show_timeframe(timeframe)
        most = bars_needed(asset, timeframe)
        if length > DAY:
            first = first_daily_bar(length, new_york_date(as_of))
            history = await self._history(symbol, asset, first, as_of)
            found = roll_up(history.bars, asset, timeframe)
        elif minutes := interval_for(length):
            found = await self._intraday(symbol, asset, length, minutes, as_of)
            if (ratio := length // timedelta(minutes=minutes)) > 1:
                _check_new_york_hours(symbol, asset, found)
                end = bisect_right(found, as_of + length, key=lambda bar: bar.closes_at)
                found = roll_up(found[max(end - (most + 2) * ratio, 0) : end], asset, timeframe)
        else:
            raise self.unsupported(f"{name} bars")
        if not (closed := closed_by(found, as_of, most)):
            raise NoData(f"Yahoo has no {name} bar of {symbol} that had closed by then")
        if length < DAY and not self._backtest and has_large_gap(closed):
            daily = await self.daily_bars(ticker, asset, as_of)
            since = [day for day in daily if day.closes_at > closed[0].opens_at]
            if not have_same_scale(closed, since):
                raise NoData(f"Yahoo's {name} bars of {symbol} are not yet adjusted for a split")
        if not self._backtest:
            return closed
        first = date((trading_day(asset, as_of) - HISTORY).year, 1, 1)
        splits = (await self._history(symbol, asset, first, as_of)).splits
        return rescaled(closed, math.prod(ratio for at, ratio in splits.items() if at > as_of))

    async def _history(self, symbol: str, asset: Asset, first: date, as_of: datetime) -> History:
        if self._is_past(as_of):
            return await self._past(self._history_client.history, symbol, asset, first)
        now = self._clock()
        ttl = min(BARS_TTL, next_close(now) - now)  # Alerts on daily bars fire at the bell.
        return await self._bars.get(ttl, self._price_client.history, symbol, asset, first)

    async def _intraday(
        self, symbol: str, asset: Asset, length: timedelta, minutes: int, as_of: datetime
    ) -> list[Bar]:
        now = self._clock()
        if not self._is_past(as_of):
            # An alert fires as a bar closes, so a result is kept only until the next one does.
            step = min(minutes * 60, BARS_TTL.total_seconds())
            ttl = timedelta(seconds=step - now.timestamp() % step)
            first = first_live_day(asset, length, minutes, now.date())
            read = self._price_client.intraday_bars
            return await self._intraday_bars.get(ttl, read, symbol, asset, minutes, first)
        if not (ranges := past_ranges(minutes, as_of.date(), now.date())):
            days = INTRADAY_LOOKBACK[minutes].days
            raise NoData(f"Yahoo keeps {minutes}-minute bars for only about {days} days")
        read = self._history_client.intraday_bars
        parts = [await self._past(read, symbol, asset, minutes, *each) for each in ranges]
        return _join(parts)

    async def _past(self, read: Callable[..., T], *arguments: Hashable) -> T:
        now = self._clock()
        ttl = min(BAR_WINDOW_TTL, next_close(now) - now)
        return await self._histories.get(ttl, self._read_past, read, *arguments)

    async def bars_after(
        self, ticker: str, asset: Asset, since: datetime, as_of: datetime, minutes: bool = False
    ) -> BarWindow:
        """Requests use fixed date ranges, so that many signals share each cached result."""
        symbol, client = yahoo_symbol(ticker, asset), self._history_client
        day, today = trading_day(asset, since), self._clock().date()
        history = await self._past(client.history, symbol, asset, date((day - HISTORY).year, 1, 1))
        factor = math.prod(ratio for at, ratio in history.splits.items() if at > since)
        before = rescaled(closed_by(history.bars, min(since, as_of)), factor)
        daily = rescaled(closed_after(history.bars, since, as_of), factor)
        intraday = []
        # Whole days only: until a day ends, it is not known which series will cover it.
        if (until := end_of_whole_days(asset, daily, as_of)) and (daily or until > since):
            last_day = until.date() if minutes else day
            for ranges in ranges_after(day, last_day, today):
                parts = [await self._past(client.intraday_bars, symbol, asset, *r) for r in ranges]
                bars = rescaled(closed_after(_join(parts), since, until), factor)
                intraday.append(bars if have_same_scale(bars, daily) else [])
        return BarWindow(before, daily, tuple(intraday), knows_splits=True, has_split=factor != 1)

    async def has_split_since(self, ticker: str, since: datetime) -> bool:
        symbol, first = (
            yahoo_symbol(ticker, "stock"),
            date((new_york_date(since) - HISTORY).year, 1, 1),
        )
        history = await self._past(self._history_client.history, symbol, "stock", first)
        return any(at > since for at in history.splits)

    def _read_past(self, read: Callable[..., T], *arguments: Hashable) -> T:
        """In a backtest, which never retries later, wait for a rate limit to end."""
        while True:
            try:
                return read(*arguments)
            except SourceFailed:
                session = self._history_client.session
                if not (self._backtest and session.wait_for_rate_limit()):
                    raise

    def _is_past(self, as_of: datetime) -> bool:
        return self._backtest or self._clock() - as_of > LIVE_TOLERANCE


def _join(parts: list[list[Bar]]) -> list[Bar]:
    """A range that ended lately is fetched up to now, and so overlaps the next."""
    if len(parts) == 1:
        return parts[0]
    return list({bar.opens_at: bar for part in parts for bar in part}.values())


def _check_new_york_hours(symbol: str, asset: Asset, bars: list[Bar]) -> None:
    """A foreign index cannot be rolled up, since its session's open is not known."""
    bells = (trading_hours(asset, day_of(asset, bar)).closes == bar.closes_at for bar in bars)
    if bars and keeps_nyse_hours(asset) and not any(bells):
        raise NoData(f"{symbol} does not keep New York's hours")
