"""Bars from Tradier: the requests for each timeframe, and how long each is cached.

A read raises NotListed if the bars are older than Tradier keeps, or may straddle a split.
"""

from datetime import date, datetime, timedelta
from itertools import pairwise

from shared.core.clock import Clock
from shared.events.alerts import Asset
from shared.market.bars import (
    DAY,
    bars_needed,
    closed_after,
    closed_by,
    end_of_whole_days,
    has_large_gap,
    have_same_scale,
)
from shared.market.roll_up import in_regular_hours, roll_up
from shared.market.source import LIVE_TOLERANCE, Bar, BarWindow, NotListed
from shared.market.tradier.client import Route, TradierClient
from shared.market.tradier.replies import read_daily_bars, read_intraday_bars
from shared.market.tradier.symbols import DERIVED_INDICES, tradier_symbol
from shared.market.yahoo.bars import BARS_TTL
from shared.market.yahoo.client import HISTORY
from shared.market.yahoo.ranges import days_for_bars, first_daily_bar
from shared.trading.hours import last_close, new_york_date, next_close
from shared.trading.splits import is_like_a_split
from shared.trading.timeframes import candle_length, show_timeframe

# How far back Tradier keeps the regular session's bars of so many minutes, less a day.
LOOKBACK = {1: timedelta(days=19), 5: timedelta(days=39), 15: timedelta(days=39)}
HISTORY_TTL = timedelta(minutes=30)
_MINUTE = timedelta(minutes=1)
_LATE_TRADE_SECONDS = 10  # A trade off an exchange may be reported this long after it.


class TradierBars:
    def __init__(self, client: TradierClient, clock: Clock) -> None:
        self._client, self._clock = client, clock
        # Separate caches have separate threads, so that grading delays no card.
        self._daily = client.cache(Route.HISTORY, threads=6, size=256)
        self._live = client.cache(Route.TIMESALES, threads=4, size=32)
        self._past = client.cache(Route.TIMESALES, threads=2, size=32)

    async def daily_bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        history = await self._history(ticker, asset, _first_day(as_of))
        return _checked(closed_by(history, as_of), ticker, asset)

    async def bars(self, ticker: str, asset: Asset, timeframe: str, as_of: datetime) -> list[Bar]:
        """There may be fewer than `bars_needed`: see `keeps_enough`."""
        if (length := candle_length(timeframe) or DAY) == DAY:
            return await self.daily_bars(ticker, asset, as_of)
        most = bars_needed(asset, timeframe)
        if length > DAY:
            first = first_daily_bar(length, new_york_date(as_of))
            history = _checked(await self._history(ticker, asset, first), ticker, asset)
            return _not_empty(closed_by(roll_up(history, asset, timeframe), as_of, most), ticker)
        if not (minutes := _interval_for(length)):
            raise NotListed(f"Tradier has no {show_timeframe(timeframe)} bars")
        if is_past := self._clock() - as_of > LIVE_TOLERANCE:
            found = await self._all_kept(ticker, asset, minutes, as_of)
        else:
            found = await self._latest(ticker, asset, minutes, days_for_bars(asset, length))
        if length > minutes * _MINUTE:
            found = roll_up(found, asset, timeframe)
        closed = _not_empty(closed_by(found, as_of, most), ticker)
        if is_past or has_large_gap(closed):  # Only the daily bars are adjusted for splits.
            daily = await self._history(ticker, asset, _first_day(as_of))
            if not have_same_scale(closed, closed_after(daily, closed[0].opens_at, as_of)):
                raise NotListed(f"Tradier's bars of {ticker} are not adjusted for a split")
        return closed

    def keeps_enough(self, asset: Asset, timeframe: str, as_of: datetime) -> bool:
        """Whether it keeps bars for long enough to give all that the timeframe needs."""
        length = candle_length(timeframe) or DAY
        if length >= DAY or not (minutes := _interval_for(length)):
            return True
        return new_york_date(as_of) - days_for_bars(asset, length) >= self._oldest_day(minutes)

    async def bars_after(
        self, ticker: str, asset: Asset, since: datetime, as_of: datetime
    ) -> BarWindow:
        """The daily bars are adjusted for any split since then, which Tradier does not name."""
        self.check_keeps(ticker, asset, since)
        history = await self._history(ticker, asset, _first_day(since))
        _checked(closed_by(history, as_of), ticker, asset)
        before, daily = closed_by(history, min(since, as_of)), closed_after(history, since, as_of)
        if not (until := end_of_whole_days(asset, daily, as_of)):
            return BarWindow(before, daily)
        minutes = closed_after(await self._all_kept(ticker, asset, 1, since), since, until)
        return BarWindow(before, daily, (minutes if have_same_scale(minutes, daily) else [],))

    def check_keeps(self, ticker: str, asset: Asset, since: datetime, minutes: int = 1) -> None:
        self._symbol(ticker, asset)
        if new_york_date(since) < self._oldest_day(minutes):
            days = LOOKBACK[minutes].days
            raise NotListed(f"Tradier keeps {minutes}-minute bars for only about {days} days")

    async def _history(self, ticker: str, asset: Asset, first: date) -> list[Bar]:
        symbol, ttl = self._symbol(ticker, asset), self._until_the_bell(HISTORY_TTL)
        return await self._daily.get(ttl, self._read_history, symbol, first)

    async def _latest(self, ticker: str, asset: Asset, minutes: int, reach: timedelta) -> list[Bar]:
        # An alert fires as a bar closes, so a result is kept only until the next one does.
        # One that was read before that bar's last trades were in is kept only until they are.
        now, step = self._clock(), min(minutes * 60, BARS_TTL.total_seconds())
        age = now.timestamp() % step
        ttl = timedelta(seconds=(_LATE_TRADE_SECONDS if age < _LATE_TRADE_SECONDS else step) - age)
        first = max(new_york_date(now) - reach, self._oldest_day(minutes))
        symbol = self._symbol(ticker, asset)
        return await self._live.get(ttl, self._read_timesales, symbol, minutes, first)

    async def _all_kept(self, ticker: str, asset: Asset, minutes: int, at: datetime) -> list[Bar]:
        """One request serves every signal on the ticker."""
        self.check_keeps(ticker, asset, at, minutes)
        symbol, first = self._symbol(ticker, asset), self._oldest_day(minutes)
        ttl = self._until_the_bell(LIVE_TOLERANCE)
        return await self._past.get(ttl, self._read_timesales, symbol, minutes, first)

    def _until_the_bell(self, most: timedelta) -> timedelta:
        """Alerts on daily bars fire at the bell, and the day's bar may change for a while after."""
        now = self._clock() - self._client.delay
        return min(most, next_close(now) - now, max(now - last_close(now), _MINUTE))

    def _oldest_day(self, minutes: int) -> date:
        return new_york_date(self._clock()) - LOOKBACK[minutes]

    def _symbol(self, ticker: str, asset: Asset) -> str:
        symbol = tradier_symbol(ticker, asset)
        if asset == "index" and (symbol in DERIVED_INDICES or self._client.delay):
            raise NotListed(f"Tradier has no bars of {ticker}")
        return symbol

    def _read_history(self, symbol: str, first: date) -> list[Bar]:
        now = self._clock()
        reply = self._client.get(
            Route.HISTORY,
            symbol=symbol,
            interval="daily",
            start=str(first),
            end=str(new_york_date(now)),
            session_filter="open",
        )
        return read_daily_bars(reply, now - self._client.delay)

    def _read_timesales(self, symbol: str, minutes: int, first: date) -> list[Bar]:
        now = self._clock()
        reply = self._client.get(
            Route.TIMESALES,
            symbol=symbol,
            interval=f"{minutes}min",
            start=f"{first} 00:00",
            end=f"{new_york_date(now)} 23:59",
            session_filter="open",
        )
        bars = read_intraday_bars(reply, minutes * _MINUTE, now - self._client.delay)
        return in_regular_hours(bars, "stock")


def _first_day(as_of: datetime) -> date:
    """The start of a year, so that cards and grades share one request."""
    return date((new_york_date(as_of) - HISTORY).year, 1, 1)


def _interval_for(length: timedelta) -> int | None:
    return max((each for each in LOOKBACK if not length % (each * _MINUTE)), default=None)


def _not_empty(bars: list[Bar], ticker: str) -> list[Bar]:
    if not bars:
        raise NotListed(f"Tradier has no bar of {ticker} that had closed by then")
    return bars


def _checked(daily: list[Bar], ticker: str, asset: Asset) -> list[Bar]:
    """Tradier does not promise to adjust its history, and cannot tell a split from a crash."""
    if asset == "stock" and any(is_like_a_split(a.close, b.open) for a, b in pairwise(daily)):
        raise NotListed(f"Tradier's bars of {ticker} may not be adjusted for a split")
    return _not_empty(daily, ticker)
