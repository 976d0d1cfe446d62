"""Prices and bars from yfinance. Each method blocks, and gives plain values or NoData."""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from shared.core.clock import Clock
from shared.events.alerts import Asset
from shared.events.options import Dividend
from shared.market.bars import DAY, intraday_span
from shared.market.quotes import QUOTE_LAG
from shared.market.source import Bar, NoData, Quote
from shared.market.yahoo.forex import with_true_closes
from shared.market.yahoo.session import YahooSession, to_datetime
from shared.trading.hours import Session, keeps_nyse_hours, new_york_date, trading_hours, whole_day

TIMEOUT_SECONDS = 10  # For prices. yfinance allows its other requests 30, and offers no choice.
HISTORY = timedelta(days=460)  # 300 sessions, and some to spare.
# How far back Yahoo keeps bars of so many minutes, less a margin.
INTRADAY_LOOKBACK = {1: timedelta(days=29), 5: timedelta(days=58), 60: timedelta(days=728)}
_REAL_TIME = timedelta(minutes=1)
_US_ZONES = ("America/New_York", "America/Chicago")
_NO_DATA = re.compile("no (price )?data found|data not available", re.IGNORECASE)


class History(NamedTuple):
    bars: list[Bar]  # Adjusted for every split.
    splits: dict[datetime, float]  # New shares for each old one, by the start of their first day.
    dividends: list[Dividend]


class YahooClient:
    """Makes a new `Ticker` for each read, since a `Ticker` keeps its first answer for life."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self.session = clock, YahooSession(clock)

    def history(self, symbol: str, asset: Asset, first: date) -> History:
        """The closed daily bars from `first` until now, and the splits applied to them."""
        now = self._clock()
        with self.session.request(f"bars for {symbol}") as yf:
            ticker = yf.Ticker(symbol)
            # No `end`: yfinance would keep the answer for a range in the past for ever.
            frame = ticker.history(start=str(first), auto_adjust=False, timeout=TIMEOUT_SECONDS)
            metadata = ticker.get_history_metadata()
            bars = _closed_bars(frame, lambda at: _hours(asset, at.date(), metadata), now)
            ratios = frame["Stock Splits"].items()
            splits = {to_datetime(at): float(ratio) for at, ratio in ratios if ratio > 0}
            dividends = [
                Dividend(ex_date=at.date(), amount=round(float(amount), 6))
                for at, amount in frame["Dividends"].items()
                if amount > 0
            ]
        if asset == "forex":
            hourly = self.intraday_bars(
                symbol, asset, 60, max(first, now.date() - INTRADAY_LOOKBACK[60])
            )
            bars = list(with_true_closes(bars, hourly))
        return History(bars, splits, dividends)

    def intraday_bars(
        self, symbol: str, asset: Asset, minutes: int, first: date, days: int | None = None
    ) -> list[Bar]:
        """The closed bars of the regular session, for `days` UTC days or else until now."""
        now, start = self._clock(), whole_day(first, UTC).opens
        # yfinance caches a range with an `end` for ever, so only a finished range gets one.
        end = start + days * DAY if days and start + (days + 1) * DAY < now else None
        with self.session.request(f"{minutes}-minute bars for {symbol}") as yf:
            try:
                frame = (ticker := yf.Ticker(symbol)).history(
                    start=start,
                    end=end,
                    interval=f"{minutes}m",
                    auto_adjust=False,
                    actions=False,
                    timeout=TIMEOUT_SECONDS,
                )
            except yf.exceptions.YFPricesMissingError as error:
                if not _NO_DATA.search(str(error)) or "status_code" in str(error):
                    raise
                return []
            length = timedelta(minutes=minutes)
            bars = _closed_bars(
                frame, lambda at: intraday_span(to_datetime(at), asset, length), now
            )
            traded_at = ticker.get_history_metadata().get("regularMarketTime")
            if bars and traded_at and _is_forming(bars[-1], to_datetime(traded_at), now):
                bars.pop()
            return bars

    def quote(self, symbol: str) -> Quote:
        """The last trade of the regular session."""
        with self.session.request(f"price for {symbol}") as yf:
            ticker = yf.Ticker(symbol)
            frame = ticker.history(
                period="5d", auto_adjust=False, actions=False, timeout=TIMEOUT_SECONDS
            )
            metadata = ticker.get_history_metadata()
            price, at = metadata.get("regularMarketPrice"), metadata.get("regularMarketTime")
            if not (price and at and math.isfinite(price)):
                raise NoData(f"Yahoo has no price for {symbol}")
            return Quote(float(price), to_datetime(at), open=_session_open(frame, to_datetime(at)))


def _session_open(frame: Any, at: datetime) -> float | None:
    """The open of the last daily row, if it is that day's. The day need not have ended."""
    if frame.empty or frame.index[-1].date() != at.astimezone(frame.index.tz).date():
        return None
    opening = float(frame["Open"].to_numpy("float32").astype(str)[-1])
    return opening if opening > 0 else None


def _closed_bars(frame: Any, span: Callable[[Any], Session], now: datetime) -> list[Bar]:
    frame = frame.dropna(subset=["Open", "High", "Low", "Close"])
    # Yahoo's prices are 32-bit floats: 580.14 arrives as 580.1400146484375.
    prices = frame[["Open", "High", "Low", "Close"]].to_numpy("float32").astype(str)
    bars = []
    for at, row, volume in zip(frame.index, prices, frame["Volume"], strict=True):
        opens, closes = span(at)
        opening, high, low, close = map(float, row)
        if closes <= now and 0 not in (opening, high, low, close):
            bars.append(Bar(opens, closes, opening, high, low, close, volume or None))
    return bars


def _is_forming(last: Bar, traded_at: datetime, now: datetime) -> bool:
    """A delayed feed, as of futures, is still adding to a bar whose time is up."""
    is_delayed = now - traded_at > _REAL_TIME
    return is_delayed and traded_at < last.closes_at and now < last.closes_at + QUOTE_LAG


def _hours(asset: Asset, day: date, metadata: Any) -> Session:
    """Outside US stock hours, Yahoo goes on changing a bar until midnight at its exchange."""
    zone = metadata["exchangeTimezoneName"]
    if not keeps_nyse_hours(asset) or zone not in _US_ZONES:
        return whole_day(day, ZoneInfo(zone))
    opens, closes = trading_hours(asset, day)
    # Some indices, the VIX among them, are still moving after the bell.
    ends = metadata.get("currentTradingPeriod", {}).get("regular", {}).get("end")
    if ends and new_york_date(to_datetime(ends)) == day:
        closes = max(closes, to_datetime(ends))
    return Session(opens, closes)
