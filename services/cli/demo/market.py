"""A made-up market. Its companies do not exist, and its SPY and VIX are not the real ones."""

import math
import random
from bisect import bisect_right
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import NamedTuple

from services.cli.demo.chain import listed_expiries, made_up_series
from services.cli.demo.intraday import LENGTH, made_up_bars
from services.cli.demo.script import DAY
from shared.events.alerts import Asset
from shared.events.contexts import Catalyst
from shared.events.earnings_studies import Move, QuarterMeasured, Release
from shared.events.options import Contract, Dividend
from shared.market.bars import closed_after, closed_by
from shared.market.expiries import Expiries
from shared.market.roll_up import roll_up
from shared.market.source import Bar, BarWindow, Market, NoData, OptionQuotes, Quote
from shared.trading.hours import NEW_YORK, last_close, new_york_date, session, trading_hours
from shared.trading.timeframes import DAILY, candle_length


class Listing(NamedTuple):
    close: float  # On the day before the demo's.
    drift_pct: float  # Each day, on average.
    sector: str = "Index"
    earnings_in_days: int = 60
    iv: float = 0.18


LISTINGS = {
    "SPY": Listing(580.00, 0.08),
    "VIX": Listing(14.20, 0),
    "ACME": Listing(142.50, 0.16, "Industrials"),
    "BOLT": Listing(88.10, 0.12, "Technology", earnings_in_days=1, iv=0.42),
    "CRUX": Listing(54.75, -0.15, "Energy"),
    "DYNA": Listing(231.40, 0.14, "Technology"),
    "EMBR": Listing(66.30, -0.12, "Materials"),
    "FERN": Listing(37.60, -0.22, "Consumer Staples"),
}
_SELL_OFF_BEGINS = datetime.combine(DAY, time(12, 5), NEW_YORK)
_INTRADAY_SESSIONS = 30
SELL_OFF_IV_FACTOR = 1.6
SELL_OFF = {
    "SPY": 564.30,
    "VIX": 36.40,
    "ACME": 135.80,
    "BOLT": 85.95,
    "DYNA": 223.15,
    "EMBR": 64.95,
}
_BOLT_REPORTS = {  # The day after each, and its move in percent.
    date(2024, 12, 6): 5.8,
    date(2025, 3, 7): -9.4,
    date(2025, 6, 6): 1.2,
    date(2025, 9, 5): 7.6,
    date(2025, 12, 5): -4.3,
}


class DemoMarket(Market):
    name = "made-up data"

    async def daily_bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        return closed_by(_bars(ticker), as_of)

    async def bars(self, ticker: str, asset: Asset, timeframe: str, as_of: datetime) -> list[Bar]:
        length = candle_length(timeframe)
        if length and length > timedelta(days=1):
            return closed_by(roll_up(_bars(ticker), asset, timeframe), as_of)
        if length and timeframe != DAILY and not length % LENGTH:
            return closed_by(_intraday_bars(ticker, timeframe), as_of)
        if length == timedelta(minutes=1):  # Only the latest, for the monitor.
            return [Bar(as_of - length, as_of, *[_price(ticker, as_of)] * 4)]
        return await super().bars(ticker, asset, timeframe, as_of)

    async def bars_after(
        self, ticker: str, asset: Asset, since: datetime, as_of: datetime, minutes: bool = False
    ) -> BarWindow:
        bars = await self.daily_bars(ticker, asset, as_of)
        return BarWindow(
            closed_by(bars, since), closed_after(bars, since, as_of), knows_splits=True
        )

    async def quote(self, ticker: str, asset: Asset, as_of: datetime) -> Quote:
        return Quote(_price(ticker, as_of), as_of)

    async def chain(
        self, ticker: str, asset: Asset, as_of: datetime, expiries: Expiries
    ) -> OptionQuotes:
        listing, price = _listing(ticker), _price(ticker, as_of)
        if not (picked := expiries.pick(listed_expiries(as_of, daily=ticker == "SPY"))):
            raise NoData(expiries.none_listed(new_york_date(as_of)))
        is_sold_off = as_of >= _SELL_OFF_BEGINS and ticker in SELL_OFF
        # It swings slowly about its level on the demo's day, so that it has a rank.
        swing = 1 + 0.15 * math.sin((as_of - _SELL_OFF_BEGINS) / timedelta(days=9))
        iv = listing.iv * (SELL_OFF_IV_FACTOR if is_sold_off else swing)
        step = 1 if listing.close < 100 or ticker == "SPY" else 2.5
        report = DAY + timedelta(days=listing.earnings_in_days)
        contracts: list[Contract] = []
        for expiry in picked:
            move = listing.iv / 7 if expiry > report and listing.sector != "Index" else 0
            contracts += made_up_series(expiry, price, step, iv, move, as_of)
        return OptionQuotes(tuple(contracts), as_of, price)

    async def dividends(self, ticker: str, as_of: datetime, until: date) -> list[Dividend]:
        return []

    async def sector(self, ticker: str, as_of: datetime) -> str:
        return _listing(ticker).sector

    async def ticker_events(self, ticker: str, as_of: datetime) -> list[Catalyst]:
        day = DAY + timedelta(days=_listing(ticker).earnings_in_days)
        return [Catalyst(date=day, event=f"{ticker} earnings", type="earnings")]

    async def macro_events(self, as_of: datetime, days: int) -> list[Catalyst]:
        day = DAY + timedelta(days=6)
        return [Catalyst(date=day, event="CPI", type="economic", impact="high")]


def past_reports(now: datetime) -> Iterator[QuarterMeasured]:
    """Past earnings moves of BOLT, the company that is about to report."""
    for number, (day, pct) in enumerate(_BOLT_REPORTS.items(), 1):
        eve, close = day - timedelta(days=1), LISTINGS["BOLT"].close - 4 * (6 - number)
        release = Release(
            ticker="BOLT",
            accession=f"0000000000-{eve:%y}-{number:06}",
            accepted_at=datetime.combine(eve, time(16, 5), NEW_YORK),
        )
        move = Move(
            timing="after_close",
            from_day=eve,
            from_close=round(close, 2),
            to_day=day,
            to_close=round(close * (1 + pct / 100), 2),
            pct=pct,
            known_at=datetime.combine(day, time(16), NEW_YORK),
            source=DemoMarket.name,
        )
        yield QuarterMeasured(at=now, release=release, move=move)


@cache
def _bars(ticker: str) -> list[Bar]:
    listing, rng = _listing(ticker), random.Random(ticker)
    bars: list[Bar] = []
    jitter = random.Random(f"{ticker} jitter")  # Realistic noise around the trend.
    close = trend = listing.close
    closes_at = last_close(datetime.combine(DAY, time(), NEW_YORK))
    while len(bars) < 260 and (hours := session(new_york_date(closes_at))):
        trend /= 1 + (listing.drift_pct + rng.uniform(-0.6, 0.6)) / 100
        opened = round(trend * jitter.uniform(0.988, 1.012), 2)
        high, low = max(opened, close) * 1.003, min(opened, close) * 0.997
        bars.append(Bar(*hours, opened, round(high, 2), round(low, 2), close))
        close, closes_at = opened, last_close(hours.opens)
    return bars[::-1]


@cache
def _intraday_bars(ticker: str, timeframe: str) -> list[Bar]:
    """Of the last weeks, and of the demo's day before and after the sell-off."""
    opens, closes = trading_hours("stock", DAY)
    days = _bars(ticker)[-_INTRADAY_SESSIONS:]
    for start, end in ((opens, _SELL_OFF_BEGINS), (_SELL_OFF_BEGINS, closes)):
        price = _price(ticker, start) if start > opens else _listing(ticker).close
        days.append(Bar(start, end, price, price * 1.004, price * 0.996, price))
    return roll_up([bar for day in days for bar in made_up_bars(day, ticker)], "stock", timeframe)


def _price(ticker: str, at: datetime) -> float:
    """On a past day, the price moves linearly from the open to the close."""
    if at >= _SELL_OFF_BEGINS:
        return SELL_OFF.get(ticker, _listing(ticker).close)
    bars = _bars(ticker)
    bar = bars[max(bisect_right(bars, at, key=lambda bar: bar.opens_at) - 1, 0)]
    share = min((at - bar.opens_at) / (bar.closes_at - bar.opens_at), 1)
    return round(bar.open + share * (bar.close - bar.open), 2)


def _listing(ticker: str) -> Listing:
    if ticker not in LISTINGS:
        raise NoData(f"the demo has no data for {ticker}")
    return LISTINGS[ticker]
