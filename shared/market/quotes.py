"""Turns a quote into a fact, and says when a price is too old to count as current."""

import math
from datetime import datetime, timedelta

from shared.events.alerts import Asset
from shared.events.contexts import Fact
from shared.formats.numbers import show_span
from shared.market.source import NoData, Quote
from shared.trading.hours import is_closed_for, last_close

QUOTE_LAG = timedelta(minutes=20)  # Free feeds run 15 minutes late.


def latest_trading(asset: Asset, now: datetime) -> datetime:
    """Now, or the last close while the market is shut: no price can be newer."""
    return last_close(now) if is_closed_for(asset, now) else now


def is_quote_stale(quote: Quote, asset: Asset, now: datetime) -> bool:
    return quote.at < latest_trading(asset, now) - QUOTE_LAG


def quote_fact(
    quote: Quote, source: str, asset: Asset, now: datetime, is_cfd: bool = False
) -> Fact[float]:
    if not 0 < quote.price < math.inf:
        raise NoData(f"{quote.price} is not a price")
    # The close of a cash index is not the price of a CFD, which trades on.
    stale = quote.at < now - QUOTE_LAG if is_cfd else is_quote_stale(quote, asset, now)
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
