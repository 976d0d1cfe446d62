"""The ticker's last price."""

import math
from datetime import datetime

from shared.events.alerts import Asset, Signal
from shared.events.contexts import Fact
from shared.facts.definition import FactDefinition
from shared.formats.numbers import show_span
from shared.market.quotes import MAX_COIN_MOVE, QUOTE_LAG, coin_note, is_quote_stale
from shared.market.source import Market, NoData, Quote
from shared.trading.cfds import is_cfd


async def _fetch(market: Market, signal: Signal, now: datetime) -> Fact[float]:
    quote = await market.quote(signal.ticker, signal.asset, now)
    fact = quote_fact(quote, market.name, signal.asset, now, is_cfd(signal))
    return _another_coin(signal, quote) or fact


def _another_coin(signal: Signal, quote: Quote) -> Fact[float] | None:
    """Coins share symbols, and only the alert's own price can tell them apart."""
    if signal.asset != "crypto" or not signal.price:
        return None
    # The further the two prices are apart in time, the further one coin could have moved.
    most = 2 if abs(quote.at - signal.fired_at) <= QUOTE_LAG else MAX_COIN_MOVE
    if 1 / most <= quote.price / signal.price <= most:
        return None
    note = coin_note(signal.ticker, quote.price, "the alert", signal.price)
    return Fact(source="alert", status="unavailable", note=note)


def quote_fact(
    quote: Quote, source: str, asset: Asset, now: datetime, is_cfd: bool = False
) -> Fact[float]:
    if not 0 < quote.price < math.inf:
        raise NoData(f"{quote.price} is not a price")
    # The close of a cash index is not the price of a CFD, which trades on.
    stale = quote.at < now - QUOTE_LAG if is_cfd else is_quote_stale(quote.at, asset, now)
    age = f"the last price is {show_span(now - quote.at)} old"
    if is_cfd:
        age += ", and a CFD trades on while its index is closed"
    return Fact(
        source=source,
        status="stale" if stale else "ok",
        at=quote.at,
        value=quote.price,
        note="; ".join(filter(None, (quote.note, age if stale else None))) or None,
    )


QUOTE = FactDefinition(
    field="quote",
    type=Fact[float],
    name="quote",
    fetch=_fetch,
    # A deep dive and a revision both state the card's own price instead.
    research_figures=lambda _: {},
    listed_if_changed=False,
)
