"""A journal trade as the scorecard needs it, and the exit that its card's plan gave."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

import msgspec

from shared.events.journal import Fill
from shared.events.outcomes import SignalGraded
from shared.portfolio.journal import Journal
from shared.portfolio.symbols import instrument_of
from shared.portfolio.trades import Trade
from shared.trading.confidence_intervals import day_of


class Moment(NamedTuple):
    at: datetime
    day: int  # As `day_of` gives it.
    has_time: bool  # False if only the day is known.


class Order(NamedTuple):
    """Fills that were made together."""

    moment: Moment
    units: dict[str, float]  # By symbol: the signed quantity times the multiplier.
    cost_usd: float  # Before fees. Negative if it brought cash in.


class RealTrade(NamedTuple):
    opened: Moment
    closed: Moment | None
    profit_usd: float  # After fees.
    signal_id: str | None
    # Of the first order, so that it was known before the result. Only like kinds are compared.
    size: float
    size_kind: str
    orders: tuple[Order, ...] = ()  # Oldest first, and only for a trade with a card.


class RealTrades(NamedTuple):
    """The trades of one state of the journal."""

    trades: Sequence[RealTrade] = ()  # Oldest first.
    sources: Sequence[Trade] = ()  # What each was made from.


NO_TRADES = RealTrades()


class PlanExit(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Where a graded card's trade ended: at its stop, its first target or the end of its hold."""

    at: datetime  # The close of the bar in which it happened.
    is_stop: bool
    ticker: str
    is_long: bool
    entry: float  # These three are prices of the underlying.
    target: float
    exit: float
    legs: tuple[str, ...] = ()  # The card's option structure, with the long leg first.
    option_exit: float = 0.0  # For one share of it.


def plan_exit_of(graded: SignalGraded) -> PlanExit | None:
    grade, option = graded.grade, graded.option
    if grade.fill is None or grade.exit is None:
        return None
    return PlanExit(
        at=grade.exited_at or grade.known_at,
        is_stop=grade.result == "LOSS",
        ticker=graded.signal.ticker,
        is_long=graded.signal.direction == "BULLISH",
        entry=grade.fill,
        target=grade.levels.targets[0],
        exit=grade.exit,
        legs=option.legs if option else (),
        option_exit=option.exit if option else 0.0,
    )


def real_trades_in(journal: Journal, earlier: RealTrades = NO_TRADES) -> RealTrades:
    """The fold keeps the objects of unchanged trades, so those are reused from `earlier`."""
    if earlier.sources is journal.trades:
        return earlier
    known = dict(zip(map(id, earlier.sources), earlier.trades, strict=True))
    trades = [known.get(id(each)) or _real_trade(each) for each in journal.trades]
    return RealTrades(trades, journal.trades)


def _real_trade(trade: Trade) -> RealTrade:
    first, closed = trade.entry[0], None
    if trade.closed_at:
        has_time = _has_time(trade.fills[-1]) and not trade.lapsed
        closed = Moment(trade.closed_at, day_of(trade.closed_at), has_time)
    cost = sum(fill.quantity * fill.price * fill.multiplier for fill in trade.entry)
    if trade.is_future:
        kind = trade.ticker
    elif first.multiplier == 1 and not instrument_of(first.symbol).contract:
        kind = "shares"
    else:
        kind = "debit" if cost > 0 else "credit"
    has_orders = trade.signal_id and not (trade.is_summary or trade.splits)
    return RealTrade(
        opened=_moment(first),
        closed=closed,
        profit_usd=float(trade.profit_usd),
        signal_id=trade.signal_id,
        size=abs(float(cost)),
        size_kind=kind,
        orders=_orders(trade) if has_orders else (),
    )


def _orders(trade: Trade) -> tuple[Order, ...]:
    orders = []
    for _, group in groupby(trade.fills, lambda fill: fill.order or fill.id):
        fills, units, cost = list(group), dict[str, float](), 0.0
        for fill in fills:
            count = float(fill.quantity * fill.multiplier)
            symbol = trade.ticker if trade.is_future else fill.symbol
            units[symbol] = units.get(symbol, 0) + count
            cost += count * float(fill.price)
        orders.append(Order(_moment(fills[0]), units, cost))
    return tuple(orders)


def _moment(fill: Fill) -> Moment:
    return Moment(fill.at, day_of(fill.at), _has_time(fill))


def _has_time(fill: Fill) -> bool:
    """`committee fill` records when it was typed, and the trader does not time an expiry."""
    return fill.has_time and fill.kind == "trade" and not fill.is_summary
