"""Prices a structure at a moment, from the quotes nearest to it.

No quote is of exactly that moment and underlying price, so the model always bridges the gap, at
the volatility that the quote implies. A price counts as quoted only if that gap is small.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from services.auditor.options.card_option import CardOption
from services.auditor.options.moments import Moment, could_trade_at, price_at
from shared.events.options import SHARES, Contract
from shared.market.source import Bar, OptionQuotes
from shared.options.legs import NICKEL
from shared.options.pricing import implied_volatility, value
from shared.options.quotes import bid_ask, is_quoted, middle
from shared.trading.hours import next_close

NEAR = timedelta(minutes=30)
NEAR_R = 0.5
MAX_ADJUSTMENT = 0.10  # Of the structure's worst loss.
_MAX_IV_RATIO = 4  # To the card's. After a split, the same symbol can be another contract.


class Snapshot(NamedTuple):
    """The legs' quotes at one time, and the volatilities that they imply."""

    contracts: tuple[Contract, ...]
    at: datetime
    price: float  # The underlying's.
    ivs: tuple[float, ...]


class Mark(NamedTuple):
    """A structure's price for one share at a moment, before the bid-ask spread."""

    middle: float
    ivs: tuple[float, ...]
    snapshot: Snapshot  # It gives the spread and, unless a report came between, the volatilities.
    adjustment: float  # From the snapshot's own middle.
    is_quoted: bool
    assumes_fall: bool  # In volatility, after earnings.


def card_snapshot(option: CardOption) -> Snapshot:
    ivs = tuple(leg.iv for leg in option.legs)
    return Snapshot(option.contracts, option.inputs.quoted_at, option.inputs.spot, ivs)


def mark_at(
    option: CardOption, moment: Moment, quotes: Iterable[OptionQuotes], bars: Sequence[Bar]
) -> Mark:
    """Uses no quote from a later day, or from the other side of an earnings report."""
    stage, own = _stage(option, moment.at), card_snapshot(option)
    fitting = [
        each
        for each in quotes
        if own.at != each.at <= day_end(moment) and _stage(option, each.at) == stage
    ]
    fitting.sort(key=lambda each: abs(each.at - moment.at))
    snapshots, marks = (_snapshot(option, each, bars) for each in fitting), []
    for snapshot in filter(None, snapshots):
        marks.append(_mark(option, moment, snapshot))
        if moment.distance(snapshot.at) > NEAR:
            break
    if stage == "before":
        marks.append(_mark(option, moment, own))
    if marks:
        return min(marks, key=lambda mark: (not mark.is_quoted, abs(mark.snapshot.at - moment.at)))
    ivs = tuple(leg.iv_after_report or leg.iv for leg in option.legs)
    return Mark(option.value(moment.price, moment.at, ivs), ivs, own, 0, False, True)


def day_end(moment: Moment) -> datetime:
    """A snapshot of the close may be stamped a little after it."""
    return next_close(moment.at - NEAR) + NEAR


def _mark(option: CardOption, moment: Moment, snapshot: Snapshot) -> Mark:
    ivs = option.ivs_before_report(snapshot.ivs, snapshot.at, moment.at)
    modelled = option.value(moment.price, moment.at, ivs)
    adjustment = modelled - option.value(snapshot.price, snapshot.at, snapshot.ivs)
    risk = abs(option.inputs.entry - option.inputs.stop)
    if (
        moment.distance(snapshot.at) > NEAR
        or abs(snapshot.price - moment.price) > NEAR_R * risk
        or abs(adjustment) * SHARES > MAX_ADJUSTMENT * option.structure.max_loss_usd
    ):
        return Mark(modelled, ivs, snapshot, adjustment, False, False)
    legs = zip(option.legs, snapshot.contracts, strict=True)
    quoted = sum(leg.quantity * middle(contract) for leg, contract in legs)
    return Mark(quoted + adjustment, ivs, snapshot, adjustment, True, False)


def _snapshot(option: CardOption, quotes: OptionQuotes, bars: Sequence[Bar]) -> Snapshot | None:
    """None unless the underlying's price is known, and every leg's quote makes sense at it."""
    price = quotes.price or price_at(bars, quotes.at) or _price_by_parity(option, quotes)
    if not (price and could_trade_at(bars, price, quotes.at) and quotes.at < option.settles_at):
        return None
    underlying, ivs = option.underlying(price, quotes.at), []
    legs = quotes.contracts[: len(option.legs)]
    for leg, contract, quote in zip(option.legs, option.contracts, legs, strict=True):
        if not is_quoted(quote):
            return None
        iv = implied_volatility(contract, underlying, middle(quote))
        if not (iv and 1 / _MAX_IV_RATIO < iv / leg.iv < _MAX_IV_RATIO):
            # Deep in the money, a sound quote implies no volatility, and any will do.
            iv = leg.iv
            if abs(value(contract, underlying, iv) - middle(quote)) > max(bid_ask(quote), NICKEL):
                return None
        ivs.append(iv)
    return Snapshot(legs, quotes.at, price, tuple(ivs))


def _price_by_parity(option: CardOption, quotes: OptionQuotes) -> float | None:
    """From the first strike whose call and put are both quoted."""
    by_terms = {(each.strike, each.right): each for each in quotes.contracts if is_quoted(each)}
    for (strike, right), call in by_terms.items():
        if right == "call" and (put := by_terms.get((strike, "put"))):
            price, iv = strike, option.legs[0].iv
            for _ in range(3):  # A call less a put moves with the price, almost one for one.
                then = option.underlying(price, quotes.at)
                price += middle(call) - middle(put) - (value(call, then, iv) - value(put, then, iv))
                if price <= 0:
                    return None
            return price
    return None


def _stage(option: CardOption, at: datetime) -> str:
    """A calendar gives no hour, so on its own day a report may or may not be out."""
    report_at = option.inputs.report_at
    if report_at is None or at < report_at or not any(leg.iv_after_report for leg in option.legs):
        return "before"
    return "that day" if at <= next_close(report_at) + NEAR else "after"
