"""Choosing a long option or a debit spread: liquid, near the money and within the limit."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from services.committee.analysis.options.volatility import (
    is_at_the_money,
    measure_volatility,
    middle,
    straddle,
)
from services.committee.analysis.sizing import exact, option_limit
from services.committee.evaluation import Evaluation, usable
from shared.events.options import Contract, Structure, Volatility
from shared.events.recommendations import Plan
from shared.formats.numbers import show_price
from shared.market.chains import NO_EXPIRY, pick_expiries

SHARES = 100
MIN_OPEN_INTEREST = 100
MAX_BID_ASK_PCT = 10
ONE_TICK = Decimal("0.05")  # Many options are never quoted any tighter.
MIN_BID = Decimal("0.10")
NEAR_PCT = 2
MAX_DRIFT_PCT = 2
WARN_DRIFT_PCT = 1  # Interest and dividends alone can account for less.
MIN_SAVING_PCT = 15  # A short leg that pays less is not worth the gain that it gives up.
MAX_DEBIT_PCT = 65  # Of a spread's width.
MAX_FRICTION_PCT = 25  # Both legs' bid-ask spreads, of the debit.


class Choice(NamedTuple):
    structure: Structure
    volatility: Volatility
    target: float  # The plan's first, which a short leg aims at.
    quoted_near: float | None = None  # The price that its quotes fit, if that has moved since.
    picked_for_limit: bool = False  # The first choice cost too much.


class NoChoice(NamedTuple):
    cause: str
    volatility: Volatility | None = None  # Known if the chain itself is usable.


def choose(evaluation: Evaluation, plan: Plan | None) -> Choice | NoChoice:
    """The best structure of which one contract is within the limit, or else the cheapest."""
    fact, mark = evaluation.context.chain, evaluation.latest
    if fact is None or (chain := usable(fact)) is None:
        return NoChoice((fact and fact.note) or "the source gave none")
    if mark is None:
        return NoChoice("there is no price to pick strikes by")
    quoted = [each for each in chain.contracts if 0 < _bid(each) <= _ask(each)]
    expiries = _by_preference(evaluation, [each.expiry for each in quoted])
    if not expiries:
        return NoChoice(NO_EXPIRY)
    all_series = [[each for each in quoted if each.expiry == expiry] for expiry in expiries]
    if any(drifted_from(series, mark.price, MAX_DRIFT_PCT) for series in all_series):
        return NoChoice(f"its quotes do not fit {mark.text}")

    volatilities = [measure_volatility(evaluation, series, mark.price) for series in all_series]
    if plan is None:
        return NoChoice("there is no plan to build one on", volatilities[0])
    choices = [
        Choice(
            structure,
            volatility,
            plan.targets[0],
            drifted_from(series, mark.price, WARN_DRIFT_PCT),
        )
        for series, volatility in zip(all_series, volatilities, strict=True)
        for structure in _structures(evaluation, plan, series, mark.price, rich=volatility.rich)
    ]
    if not choices:
        cause = (
            f"no {_right_for(evaluation)} near {show_price(mark.price)} has open interest of "
            f"{MIN_OPEN_INTEREST} and a bid-ask spread within {MAX_BID_ASK_PCT}%"
        )
        return NoChoice(cause, volatilities[0])
    limit = option_limit(evaluation.limits)
    within = (c for c in choices if limit is None or exact(c.structure.max_loss_usd) <= limit)
    best = next(within, min(choices, key=lambda each: each.structure.max_loss_usd))
    return best._replace(picked_for_limit=best != choices[0])


def _right_for(evaluation: Evaluation) -> str:
    return "call" if evaluation.sign > 0 else "put"


def _by_preference(evaluation: Evaluation, listed: Sequence[date]) -> list[date]:
    reports_on = earnings.date if (earnings := evaluation.next_earnings) else date.max
    return sorted(pick_expiries(listed, evaluation.today), key=lambda expiry: expiry >= reports_on)


def drifted_from(series: Sequence[Contract], price: float, pct: int) -> float | None:
    """The price at which the options were quoted, if it is over `pct` from this one.

    A call less a put, plus their strike, is about that price.
    """
    if (pair := straddle(series, price)) is None:
        return None
    call, put = pair
    then = call.strike + middle(call) - middle(put)
    return then if abs(then - price) > price * pct / 100 else None


def _structures(
    evaluation: Evaluation, plan: Plan, series: Sequence[Contract], price: float, *, rich: bool
) -> Iterator[Structure]:
    """Those of one expiry, the best first."""
    same_right = [each for each in series if each.right == _right_for(evaluation)]
    same_right.sort(key=lambda each: abs(each.strike - price))
    near = [
        each
        for rank, each in enumerate(same_right)
        if abs(each.strike - price) <= price * NEAR_PCT / 100
        or (rank < 2 and is_at_the_money(each, price))
    ]
    sign = evaluation.sign
    # Nobody sells an option for less than its intrinsic value, so such a quote is stale.
    tradable = [c for c in same_right if _is_liquid(c) and _ask(c) > sign * (price - c.strike)]
    if (long := next((each for each in near if each in tradable), None)) is None:
        return
    shorts = [
        c for c in tradable if sign * (c.strike - long.strike) > 0 and _is_worthwhile(long, c)
    ]
    shorts.sort(key=lambda each: abs(each.strike - plan.targets[0]))
    legs = [*shorts, None] if rich else [None, *shorts]
    yield from (_priced(long, short, sign) for short in legs)


def _is_liquid(contract: Contract) -> bool:
    tight = _bid_ask(contract) <= ONE_TICK or _bid_ask_pct(contract) <= MAX_BID_ASK_PCT
    return (
        tight and _bid(contract) >= MIN_BID and (contract.open_interest or 0) >= MIN_OPEN_INTEREST
    )


def _is_worthwhile(long: Contract, short: Contract) -> bool:
    debit = _ask(long) - _bid(short)
    return (
        _bid(short) * 100 >= _ask(long) * MIN_SAVING_PCT
        and 0 < debit * 100 <= _width(long, short) * MAX_DEBIT_PCT
        and (_bid_ask(long) + _bid_ask(short)) * 100 <= debit * MAX_FRICTION_PCT
    )


def _priced(long: Contract, short: Contract | None, sign: int) -> Structure:
    legs = [long, short] if short else [long]
    debit = _ask(long) - (_bid(short) if short else 0)
    return Structure(
        long=long,
        short=short,
        debit=float(debit),
        max_loss_usd=float(debit * SHARES),
        max_gain_usd=float((_width(long, short) - debit) * SHARES) if short else None,
        break_even=float(_decimal(long.strike) + sign * debit),
        bid_ask_pct=float(round(max(map(_bid_ask_pct, legs)), 1)),
        open_interest=min(leg.open_interest or 0 for leg in legs),
    )


def _width(long: Contract, short: Contract) -> Decimal:
    return abs(_decimal(long.strike) - _decimal(short.strike))


def _bid_ask_pct(contract: Contract) -> Decimal:
    return 200 * _bid_ask(contract) / (_ask(contract) + _bid(contract))


def _bid_ask(contract: Contract) -> Decimal:
    return _ask(contract) - _bid(contract)


def _bid(contract: Contract) -> Decimal:
    return _decimal(contract.bid or 0)


def _ask(contract: Contract) -> Decimal:
    return _decimal(contract.ask or 0)


def _decimal(value: float) -> Decimal:
    """As it was written. In floats, 1.10 × 100 is over 110 and loses a contract."""
    return Decimal(str(value))
