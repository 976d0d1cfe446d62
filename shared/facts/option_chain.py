"""The option quotes and dividends that a trade needs, for a card and for `committee options`."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from shared.config.rules import Rules
from shared.events.alerts import Signal
from shared.events.contexts import Fact
from shared.events.options import Chain, Contract, Dividend, Right
from shared.facts.read import fact_or_unavailable, listed_abroad
from shared.formats.numbers import show_span
from shared.market.deadlines import NoAnswer, ask, together
from shared.market.expiries import Expiries
from shared.market.quotes import latest_trading
from shared.market.source import Market, NoData
from shared.options.chain_slice import around_trade, at_the_money, tradable_series
from shared.trading.cfds import cash_index, is_cfd
from shared.trading.holding import hold_of
from shared.trading.hours import last_close, new_york_date, trading_hours
from shared.trading.option_expiries import expiry_window
from shared.trading.strategies import strategy_for

MOST_EXPIRIES = 4
CHAIN_LAG = timedelta(minutes=35)  # Yahoo's chains run 15 to 30 minutes late.


def why_no_options(signal: Signal) -> str | None:
    """For a US stock or index whose levels cannot price an option."""
    if signal.ticker == "VIX":
        return "VIX options are priced off its futures, not off these levels"
    if is_cfd(signal):
        return f"{signal.ticker} is a CFD on {cash_index(signal.ticker)}, and has no listed options"
    return None


async def read_chain(
    market: Market, signal: Signal, rules: Rules, now: datetime
) -> Fact[Chain] | None:
    """Every strike of the expiries that fit the hold. None unless it is a stock or an index."""
    if signal.asset not in ("stock", "index"):
        return None
    window = expiry_window(signal.asset, now, hold_of(signal), strategy_for(signal, rules).options)
    # Options that do not fit are not an outage: the search must see them, and say so.
    wanted = Expiries(window.first, window.last, MOST_EXPIRIES, with_fallback=True)
    if signal.asset == "index" or signal.foreign_venue:
        return await read_expiries(market, signal, now, wanted)
    fact, dividends = await together(
        lambda: read_expiries(market, signal, now, wanted),
        lambda: ask(market.dividends(signal.ticker, now, window.latest), list[Dividend]),
    )
    if fact.value is None or isinstance(dividends, NoAnswer):
        return fact
    due = tuple(each for each in dividends if each.ex_date <= fact.value.contracts[-1].expiry)
    return replace(fact, value=replace(fact.value, dividends=due))


async def read_expiries(
    market: Market,
    signal: Signal,
    now: datetime,
    wanted: Expiries,
    within_seconds: float | None = None,
) -> Fact[Chain]:
    """The contracts that have a bid and an ask, soonest first, with the time of their quotes."""
    if signal.foreign_venue:
        return listed_abroad(signal)

    async def fetch() -> Fact[Chain]:
        if reason := why_no_options(signal):
            raise NoData(reason)
        quotes = await market.chain(signal.ticker, signal.asset, now, wanted)
        age = f"the option quotes are {show_span(now - quotes.at)} old"
        if quotes.at < trading_hours(signal.asset, new_york_date(last_close(now))).opens:
            raise NoData(age)
        if not (series := tradable_series(quotes.contracts, signal.ticker, now)):
            raise NoData("no contract has a bid and an ask, as happens outside market hours")
        stale = quotes.at < latest_trading(signal.asset, now) - CHAIN_LAG
        return Fact(
            source=market.name,
            status="stale" if stale else "ok",
            at=quotes.at,
            value=Chain(contracts=tuple(c for each in series for c in each), price=quotes.price),
            note=age if stale else None,
        )

    return await fact_or_unavailable(market.name, fetch(), Fact[Chain], within_seconds)


def slice_for_trade(
    fact: Fact[Chain], signal: Signal, quote: Fact[float], now: datetime
) -> Fact[Chain]:
    """What a card stores and chooses from: at most 36 contracts of each expiry."""
    bought: Right = "call" if signal.direction == "BULLISH" else "put"
    levels = [each for each in (signal.entry, signal.stop, *signal.targets[:1]) if each]
    return _slice(
        fact, signal, quote, lambda series, price: around_trade(series, bought, price, levels, now)
    )


def slice_for_straddle(fact: Fact[Chain], signal: Signal, quote: Fact[float]) -> Fact[Chain]:
    return _slice(fact, signal, quote, at_the_money)


def _slice(
    fact: Fact[Chain],
    signal: Signal,
    quote: Fact[float],
    pick: Callable[[Sequence[Contract], float], list[Contract]],
) -> Fact[Chain]:
    if (chain := fact.value) is None:
        return fact
    current = quote.value if quote.status == "ok" else None
    if not (price := current or signal.price or chain.price or quote.value or signal.entry):
        note = "there is no price to pick strikes by"
        return Fact(source=fact.source, status="unavailable", note=note)
    kept: list[Contract] = []
    for expiry in sorted({each.expiry for each in chain.contracts}):
        kept += pick([each for each in chain.contracts if each.expiry == expiry], price)
    return replace(fact, value=replace(chain, contracts=tuple(kept)))
