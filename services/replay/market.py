"""The market of a backtest: each thing is read once, and only as it was known then."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from services.ingestor.parsing.past_alerts import PastAlert
from shared.core.clock import ManualClock
from shared.events.alerts import Asset, Signal
from shared.formats.times import show_date
from shared.market.folder.market import FolderMarket
from shared.market.off import NoMarket
from shared.market.source import Bar, Market, NoData
from shared.market.yahoo.market import YahooMarket

_OF_THE_REGIME: dict[str, Asset] = {"SPY": "stock", "VIX": "index"}


class Need(NamedTuple):
    ticker: str
    asset: Asset
    since: datetime


def open_past_market(setting: Literal["yahoo", "off"] | Path, now: datetime) -> Market:
    """Its clock is stopped, so no answer grows stale, however long the run takes."""
    if isinstance(setting, Path):
        return FolderMarket(setting, ManualClock(now), reads_once=True)
    return _PastYahoo(ManualClock(now), only_the_past=True) if setting == "yahoo" else NoMarket()


def needs_of(alerts: list[PastAlert]) -> list[Need]:
    """Whose bars a run will ask for, and when it first will."""
    firsts = dict.fromkeys(_OF_THE_REGIME.items(), alerts[0].at)
    for each in alerts:
        if isinstance(signal := each.alert, Signal) and not signal.foreign_venue:
            firsts.setdefault((signal.ticker, signal.asset), each.at)
    return [Need(*symbol, since) for symbol, since in firsts.items()]


async def gaps_in(market: Market, needs: Iterable[Need]) -> list[str]:
    """What the trader should know of the bars before believing the results."""
    gaps, bad_rows, causes, asked = [], [], [], 0
    for ticker, asset, since in needs:
        asked += 1
        try:
            await market.daily_bars(ticker, asset, since)
        except NoData as error:
            loser = "the regime" if ticker in _OF_THE_REGIME else "its cards and grades"
            gaps.append(f"{loser} will lack bars of {ticker} on {show_date(since.date())}: {error}")
            causes.append(error)
        if isinstance(market, FolderMarket) and (note := await market.left_out(ticker, asset)):
            bad_rows.append(f"{note}: no signal is graded past one")
    if len(gaps) < asked:
        return gaps + bad_rows
    return [
        f"no bars could be read for the start of the run ({causes[0]}): without them the regime "
        "is assumed and nothing is graded, so check COMMITTEE_MARKET_DATA"
    ]


class _PastYahoo(YahooMarket):
    async def daily_bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        """In the shares of that time, and with one request for a year of alerts."""
        if bars := (await self.bars_after(ticker, asset, as_of, as_of)).before:
            return bars
        raise NoData(f"Yahoo has no bar of {ticker} that had closed by then")

    async def sector(self, ticker: str, as_of: datetime) -> str:
        raise NoData("Yahoo's sectors cannot be read as of a past time")
