"""Opens market data for a backtest, and checks it for missing bars."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from services.ingestor.parsing.past_alerts import PastAlert
from shared.config.market_sources import MarketSetting
from shared.core.clock import ManualClock
from shared.events.alerts import Asset, Signal
from shared.formats.text import counted, join_words
from shared.formats.times import show_date
from shared.market import open_market
from shared.market.quotes import is_quote_stale
from shared.market.source import Market, NoData

_REGIME_TICKERS: dict[str, Asset] = {"SPY": "stock", "VIX": "index"}
_ALERTS_CHECKED = 500  # At most, and evenly spread, so that a long run is no slower.
_MAX_NAMES = 5


class BarsNeeded(NamedTuple):
    ticker: str
    asset: Asset
    since: datetime


def open_past_market(setting: MarketSetting, now: datetime) -> Market:
    """Open it on a stopped clock, so that cached data never expires during the run."""
    return open_market(setting, ManualClock(now), backtest=True)


def bars_needed(alerts: list[PastAlert]) -> list[BarsNeeded]:
    """List the tickers whose bars a run needs, and from when."""
    firsts = dict.fromkeys(_REGIME_TICKERS.items(), alerts[0].at)
    for each in alerts:
        if isinstance(signal := each.alert, Signal) and not signal.foreign_venue:
            firsts.setdefault((signal.ticker, signal.asset), each.at)
    return [BarsNeeded(*symbol, since) for symbol, since in firsts.items()]


async def data_warnings(market: Market, needs: Iterable[BarsNeeded]) -> list[str]:
    """Return warnings about missing or bad bars."""
    gaps, bad_rows, causes, asked = [], [], [], 0
    for ticker, asset, since in needs:
        asked += 1
        try:
            await market.daily_bars(ticker, asset, since)
        except NoData as error:
            affected = "the regime" if ticker in _REGIME_TICKERS else "its cards and grades"
            gaps.append(
                f"{affected} will lack bars of {ticker} on {show_date(since.date())}: {error}"
            )
            causes.append(error)
        if note := await market.left_out(ticker, asset):
            bad_rows.append(f"{note}: no signal is graded past one")
    if len(gaps) < asked:
        return gaps + bad_rows
    return [
        f"no bars could be read for the start of the run ({causes[0]}): without them the regime "
        "is assumed and nothing is graded, so check COMMITTEE_MARKET_DATA"
    ]


async def stale_price_warnings(market: Market, alerts: Sequence[PastAlert]) -> list[str]:
    """Say which alerts fired long after the last bar, as in a session with daily bars alone.

    Their cards are those of a desk whose quotes are down. To guess a price would be to look ahead.
    """
    sample = alerts[:: math.ceil(len(alerts) / _ALERTS_CHECKED)]
    late, stale = 0, dict[str, None]()
    for each in sample:
        symbols = dict(_REGIME_TICKERS)
        if isinstance(signal := each.alert, Signal) and not signal.foreign_venue:
            symbols[signal.ticker] = signal.asset
        found = [name for name in symbols if await _is_stale(market, name, symbols[name], each.at)]
        late += bool(found)
        stale |= dict.fromkeys(found)
    if not late:
        return []
    names = [*stale][:_MAX_NAMES] + ["others"] * (len(stale) > _MAX_NAMES)
    return [
        f"{late:,} of {counted(len(sample), 'alert')} checked had only an old price of "
        f"{join_words(names)}, so the live desk's verdicts and calls could differ: "
        "add intraday bars that cover them"
    ]


async def _is_stale(market: Market, ticker: str, asset: Asset, at: datetime) -> bool:
    try:
        return is_quote_stale((await market.quote(ticker, asset, at)).at, asset, at)
    except NoData:  # `data_warnings` reports it.
        return False
