"""Position size under the trader's `[risk]` rules. Exact arithmetic, always rounded down."""

import math
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from services.committee.evaluation import Evaluation
from shared.config.rules import RiskRules
from shared.events.options import Candidate, OptionIdea, Structure
from shared.events.recommendations import Plan
from shared.formats.numbers import dollars, exact, show_number, show_price
from shared.formats.text import counted, one_line
from shared.trading.futures import FUTURES, Future, future_of
from shared.trading.tickers import has_exchange_suffix

_AT_MOST = ", held there by max_contracts"


class Size(Struct, frozen=True):
    text: str
    risk_usd: float | None = None
    shares: int | None = None
    contracts: int | None = None  # Of a future.
    notes: tuple[str, ...] = ()  # What `text` says that a card's order and table do not.


class Allowance(NamedTuple):
    budget: Decimal  # What a trade may lose.
    cap: Decimal  # What it may cost.


def stop_distance(plan: Plan) -> Decimal:
    return abs(exact(plan.entry) - exact(plan.stop))


def _times_within(limit: Decimal, unit: Decimal) -> int:
    """Decimal's own `//` refuses a count of over 28 digits."""
    (top, bottom), (unit_top, unit_bottom) = limit.as_integer_ratio(), unit.as_integer_ratio()
    return top * unit_bottom // (bottom * unit_top)


@lru_cache(maxsize=256)
def allowance(limits: RiskRules) -> Allowance | None:
    if limits.account_size is None:
        return None
    account = exact(limits.account_size)
    budget = Decimal(math.floor(account * exact(limits.risk_per_trade_pct))) / 100  # Whole cents.
    return Allowance(budget, account * exact(limits.max_position_pct) / 100)


def option_limit(limits: RiskRules) -> Decimal | None:
    """A structure can lose all that it ties up, so the budget and the cap both limit it."""
    return min(allowed) if (allowed := allowance(limits)) else None


def size_position(evaluation: Evaluation, plan: Plan, options: OptionIdea | None) -> Size:
    """A count of shares or contracts is given only where its risk in dollars is known."""
    signal, limits = evaluation.signal, evaluation.limits
    to_stop, future = stop_distance(plan), future_of(signal)
    distance = show_price(float(to_stop))
    if venue := signal.foreign_venue:
        currency = f"in the currency of its listing on {one_line(venue, 30)}"
        text = f"Not sized: risk is {distance} a share to the stop, {currency}."
        return Size(text, notes=(f"prices are {currency}, so there is no size",))
    if signal.asset == "stock" and has_exchange_suffix(signal.ticker):
        text = f"Not sized: risk is {distance} a share to the stop, in an unknown currency."
        return Size(text, notes=("prices are in an unknown currency, so there is no size",))
    if signal.asset == "future" and future is None:
        unknown = f"the point value of {signal.ticker} is not known"
        text = f"Not sized: risk is {distance} points to the stop, and {unknown}."
        return Size(text, notes=(f"{unknown}, so there is no size",))
    if future:
        at_stop = dollars(float(_loss_at_stop(future, plan)))
        unit_risk = f"{at_stop} a contract to the stop ({distance} × {dollars(future.point_usd)})"
    elif signal.asset == "stock":
        unit_risk = f"${distance} a share to the stop"
    else:
        unit_risk = f"{distance} a unit to the stop"
    if (allowed := allowance(limits)) is None:
        text = f"Not sized: risk is {unit_risk}. For a size, set account_size in rules.toml."
        return Size(text, notes=("for a size, enter your account size in Set-up",))

    text = (
        f"Risk up to {dollars(float(allowed.budget))} "
        f"({show_number(limits.risk_per_trade_pct)}% of the account), at {unit_risk}."
    )
    shares = contracts = None
    notes = []
    if future:
        contracts, in_futures = _futures(future, plan, allowed, limits)
        text += f" {in_futures}."
        if not contracts or in_futures.endswith(_AT_MOST):
            notes.append(in_futures.removeprefix("That is "))
    elif signal.asset == "stock" and signal.direction == "BULLISH":
        shares, in_shares = _shares(plan, to_stop, allowed, limits)
        if options and options.structure:  # The order is the trade, so do not suggest both.
            in_shares = f"In shares instead of the option, {in_shares[0].lower()}{in_shares[1:]}"
        text += f" {in_shares}."
        if not (shares and in_shares.startswith("That is")):
            notes.append(in_shares.removeprefix("That is "))
    is_priced = options is not None and options.inputs is not None  # Then the order has the size.
    if not is_priced and limits.max_contracts and signal.asset in ("stock", "index"):
        instead = " instead" if shares else ""
        notes.append(f"In options{instead}, pay no more than {dollars(float(min(allowed)))} in all")
        text += f" {notes[-1]}."
    return Size(text, float(allowed.budget), shares, contracts, tuple(notes))


def size_option(limits: RiskRules, structure: Structure) -> Candidate:
    """As many contracts as the limit allows, if each loses the most that it can."""
    if (limit := option_limit(limits)) is None:
        return Candidate(structure=structure)
    loss = exact(structure.max_loss_usd)
    count = min(_times_within(limit, loss), limits.max_contracts)
    return Candidate(structure=structure, contracts=count, risk_usd=float(count * loss))


def _contracts_within(
    limit: Decimal, loss: Decimal, limits: RiskRules, noun: str
) -> tuple[int, str]:
    count = min(_times_within(limit, loss), limits.max_contracts)
    text = f"{counted(count, noun)}, risking {dollars(float(count * loss))}"
    return count, text + _AT_MOST if count < _times_within(limit, loss) else text


def _shares(
    plan: Plan, distance: Decimal, allowed: Allowance, limits: RiskRules
) -> tuple[int, str]:
    by_risk = _times_within(allowed.budget, distance)
    by_cap = _times_within(allowed.cap, exact(plan.entry))
    cap_pct = show_number(limits.max_position_pct)
    the_cap = f"the {cap_pct}% position cap of {dollars(float(allowed.cap))}"
    if by_risk == 0:
        return 0, "That is 0 shares: one share would risk more"
    if by_cap == 0:
        return 0, f"That is 0 shares: one share costs more than {the_cap}"
    shares = min(by_risk, by_cap)
    risked = dollars(float(shares * distance))
    if by_cap < by_risk:
        return shares, f"Held to {counted(shares, 'share')} by {the_cap}, risking {risked}"
    return shares, f"That is {counted(shares, 'share')}, risking {risked}"


def _futures(future: Future, plan: Plan, allowed: Allowance, limits: RiskRules) -> tuple[int, str]:
    """The position cap does not apply: a future is held on margin, and has no cost."""

    def count(of: Future) -> tuple[int, str]:
        loss = _loss_at_stop(of, plan)
        return _contracts_within(allowed.budget, loss, limits, f"{of.root} contract")

    if _loss_at_stop(future, plan) <= allowed.budget:
        number, text = count(future)
        return number, f"That is {text}"
    text = "That is 0 contracts: one would risk more"
    if future.micro and (micros := count(FUTURES[future.micro]))[0]:
        text += f". In micros instead, {micros[1]}"
    return 0, text


def _loss_at_stop(future: Future, plan: Plan) -> Decimal:
    """For one contract. An order rests on a tick, so the distance is rounded up to whole ticks."""
    tick = exact(future.tick)
    return math.ceil(stop_distance(plan) / tick) * tick * exact(future.point_usd)
