"""Fetches the quotes of an option order's legs."""

from datetime import datetime

from shared.events.alerts import Signal
from shared.events.contexts import Fact
from shared.events.options import Candidate, Contract, Structure
from shared.facts.read import fact_or_unavailable
from shared.formats.numbers import show_span
from shared.market.quotes import is_quote_stale
from shared.market.source import Market, NamedContract, NoData
from shared.options.contracts import occ_symbol

LegQuotes = Fact[tuple[Contract, ...]]


async def read_leg_quotes(
    market: Market, signal: Signal, order: Candidate | None, now: datetime, within_seconds: float
) -> LegQuotes | None:
    """The long leg comes first, and the fact is as old as its oldest quote."""
    if order is None:
        return None
    call = _fetch(market, signal, order.structure, now)
    return await fact_or_unavailable(market.name, call, LegQuotes, within_seconds)


async def _fetch(market: Market, signal: Signal, structure: Structure, now: datetime) -> LegQuotes:
    symbols = [occ_symbol(leg, signal.ticker) for leg in structure.legs]
    wanted = [NamedContract(symbol, signal.ticker, signal.asset) for symbol in symbols]
    found = await market.contract_quotes(wanted, now)
    for symbol in symbols:
        if symbol not in found or not found[symbol].contract.ask:
            raise NoData(f"{symbol} has no bid and ask")
    at = min(found[symbol].at for symbol in symbols)
    is_stale = is_quote_stale(at, signal.asset, now)
    return Fact(
        source=market.name,
        status="stale" if is_stale else "ok",
        at=at,
        value=tuple(found[symbol].contract for symbol in symbols),
        note=f"the last quote is {show_span(now - at)} old" if is_stale else None,
    )
