"""The part of an option chain that a card can use, and whether it is too old to use at all."""

from bisect import bisect
from collections.abc import Sequence
from datetime import date, datetime

from msgspec.structs import replace

from shared.events.alerts import Asset, Signal
from shared.events.contexts import Fact
from shared.events.options import Chain, Contract
from shared.formats.numbers import show_span
from shared.market.chains import NO_EXPIRY, NO_LATER_EXPIRY, pick_expiries
from shared.market.quotes import QUOTE_LAG, latest_trading
from shared.market.source import NoData, OptionQuotes
from shared.trading.hours import last_close, new_york_date, trading_hours

NEAREST_STRIKES = 5
# Further out, where a spread's short leg lies, one strike is kept in each of these bands.
STRIKE_BANDS_PCT = (0.5, 1, 1.5, 2, 3, 4, 5, 6.5, 8, 10, 13, 16, 20)


def chain_fact(
    quotes: OptionQuotes, source: str, asset: Asset, now: datetime, after: date | None = None
) -> Fact[Chain]:
    age = f"the option quotes are {show_span(now - quotes.at)} old"
    if quotes.at < trading_hours(asset, new_york_date(last_close(now))).opens:
        raise NoData(age)
    expiries = pick_expiries((each.expiry for each in quotes.contracts), new_york_date(now), after)
    if not expiries:
        raise NoData(NO_LATER_EXPIRY if after else NO_EXPIRY)
    contracts = [each for each in quotes.contracts if each.expiry in expiries and each.bid]
    if not contracts:
        raise NoData("no contract has a bid and an ask, as happens outside market hours")
    stale = quotes.at < latest_trading(asset, now) - QUOTE_LAG
    return Fact(
        source=source,
        status="stale" if stale else "ok",
        at=quotes.at,
        value=Chain(contracts=tuple(contracts)),
        note=age if stale else None,
    )


def near_the_money(fact: Fact[Chain], signal: Signal, quote: Fact[float]) -> Fact[Chain]:
    """As much of the chain as fits in an event: at most 21 contracts of each expiry."""
    if fact.value is None:
        return fact
    current = quote.value if quote.status == "ok" else None
    if not (price := current or signal.price or quote.value or signal.entry):
        note = "there is no price to pick strikes by"
        return Fact(source=fact.source, status="unavailable", note=note)
    kept: list[Contract] = []
    for expiry in sorted({each.expiry for each in fact.value.contracts}):
        kept += _slice([c for c in fact.value.contracts if c.expiry == expiry], signal, price)
    return replace(fact, value=Chain(contracts=tuple(kept)))


def _slice(contracts: Sequence[Contract], signal: Signal, price: float) -> list[Contract]:
    right, sign = ("call", 1) if signal.direction == "BULLISH" else ("put", -1)
    nearest_first = sorted(contracts, key=lambda each: abs(each.strike - price))
    same_right = [each for each in nearest_first if each.right == right]
    for_the_straddle = [each for each in nearest_first if each.right != right][:3]
    highest_interest = {
        bisect(STRIKE_BANDS_PCT, out_pct): each
        for each in sorted(same_right[NEAREST_STRIKES:], key=lambda each: each.open_interest or 0)
        if 0 < (out_pct := sign * (each.strike / price - 1) * 100) < STRIKE_BANDS_PCT[-1]
    }
    kept = [*same_right[:NEAREST_STRIKES], *highest_interest.values(), *for_the_straddle]
    return sorted(kept, key=lambda each: (each.right, each.strike))
