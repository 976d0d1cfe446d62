"""The bars for the desk's chart: from before a signal or a trade until after it."""

from datetime import datetime

import msgspec

from shared.events.alerts import Asset
from shared.market.deadlines import NoAnswer, ask
from shared.market.origin import track_origin
from shared.market.source import Bar, Market
from shared.trading.timeframes import DAILY, show_timeframe

CANDLES_TOPIC = "candles"

_BARS_BEFORE = 60
_MAX_READS = 4


class CandleQuery(msgspec.Struct, frozen=True, array_like=True):
    ticker: str
    asset: Asset
    timeframe: str
    since: datetime
    until: datetime | None  # None for the present.


class Candles(msgspec.Struct, frozen=True):
    bars: list[Bar] = []
    timeframe: str = DAILY  # Of these bars.
    source: str = ""
    note: str = ""  # Why there are none, or why they are daily.


async def read_candles(market: Market, query: CandleQuery, now: datetime) -> Candles:
    """Daily bars, if those of the timeframe cannot be had or do not cover the query's start."""
    as_of, note = min(now, query.until or now), ""
    with track_origin(market.name) as origin:
        if query.timeframe != DAILY:
            own = await _read_back(market, query, query.timeframe, as_of)
            if isinstance(own, NoAnswer):
                cause = own.note
            elif own[0].opens_at > query.since:
                cause = "they do not reach back far enough"
            else:
                return Candles(own, query.timeframe, origin.source)
            note = f"No {show_timeframe(query.timeframe)} bars: {cause}."
        daily = await _read_back(market, query, DAILY, as_of)
    if isinstance(daily, NoAnswer):
        return Candles(note=f"No bars: {daily.note}.")
    return Candles(daily, DAILY, origin.source, note)


async def _read_back(
    market: Market, query: CandleQuery, timeframe: str, as_of: datetime
) -> list[Bar] | NoAnswer:
    """A read gives only the latest bars, so a long trade takes several."""
    bars: list[Bar] = []
    for _ in range(_MAX_READS):
        earlier = await ask(market.bars(query.ticker, query.asset, timeframe, as_of), list[Bar])
        if isinstance(earlier, NoAnswer):
            return bars or earlier
        bars = [*earlier, *bars]
        if bars[:_BARS_BEFORE][-1].opens_at <= query.since:
            break
        as_of = bars[0].opens_at
    return bars
