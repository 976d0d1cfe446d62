"""A card's first lines: the order, and its dollars at the target and at the stop."""

import math

from shared.events.options import Candidate
from shared.events.recommendations import Plan, RecommendationMade
from shared.formats.numbers import exact, show_price
from shared.formats.text import counted
from shared.render.card import Line
from shared.trading.futures import future_of
from shared.trading.levels import side_of
from shared.trading.tickers import has_exchange_suffix
from shared.views import option_text as text
from shared.views.card import Outcome

_NOT_AN_ORDER = {"PASS": "Not advised", "WATCHING": "Not yet"}


def why_not(made: RecommendationMade, outcome: Outcome | None) -> str | None:
    """The label of a trade that must not read as an instruction. None if it may."""
    if outcome in ("PASS", "EXPIRED"):
        return "Not taken"
    return None if outcome == "TAKE" else _NOT_AN_ORDER.get(made.action)


def order_lines(made: RecommendationMade, outcome: Outcome | None, choice: int) -> tuple[Line, ...]:
    """Of option order number `choice`, or with no option, of the shares or the future."""
    label, idea = why_not(made, outcome), made.options
    if idea and idea.candidates:
        return _option(made.signal.ticker, idea.candidates[choice - 1], label)
    if idea and idea.structure:  # An older card has its order only as stored sentences.
        return ()
    if made.plan is None:
        return (Line("No order", "There is no stop or target to price"),)
    return _underlying(made, made.plan, label)


def _option(ticker: str, order: Candidate, label: str | None) -> tuple[Line, ...]:
    valuation = order.structure.valuation
    assert valuation
    target, stop, *worse = text.results(order).items()
    each = "" if order.contracts else " a contract"
    first = "" if valuation.at_last_target_usd is None else " (first target)"
    wording = (text.position_text if label else text.order_text)(ticker, order)
    losses = [stop[1] + each, *(f"{usd} {name}" for name, usd in worse if usd != stop[1])]
    return (
        Line(
            label or "Order", wording + ("" if order.contracts else ", not sized"), strong=not label
        ),
        *_results(f"{target[1]}{each}{first}, modelled", ", ".join(losses)),
    )


def _underlying(made: RecommendationMade, plan: Plan, label: str | None) -> tuple[Line, ...]:
    signal, future = made.signal, future_of(made.signal)
    entry, stop, target = map(exact, (plan.entry, plan.stop, plan.targets[0]))
    gain, loss = abs(target - entry), abs(stop - entry)
    if future:  # An order rests on a tick, so both are rounded against the trader.
        tick, point_usd = exact(future.tick), exact(future.point_usd)
        gain = math.floor(gain / tick) * tick * point_usd
        loss = math.ceil(loss / tick) * tick * point_usd
    unit = "contract" if future else "share" if signal.asset == "stock" else "unit"
    is_abroad = signal.foreign_venue or has_exchange_suffix(signal.ticker)
    currency = "$" if future or (unit == "share" and not is_abroad) else ""
    count, price = plan.shares or plan.contracts, show_price(plan.entry)
    side = side_of(signal.direction)

    if count:
        position = f"{counted(count, f'{signal.ticker} {unit}')} at {price}"
        verb = side.capitalize() if label else "BUY" if side == "long" else "SELL"
        order = Line(label or "Order", f"{verb} {position}", strong=not label)
        won, lost = (text.show_result(float(usd * count)) for usd in (gain, -loss))
    else:
        is_too_large = 0 in (plan.shares, plan.contracts)
        why = f"even one {unit} is over your limits" if is_too_large else "not sized"
        order = Line(label or "No order", f"{side.capitalize()} {signal.ticker} at {price}, {why}")
        each = " points" if signal.asset == "future" and not future else f" a {unit}"
        won = f"+{currency}{show_price(float(gain))}{each}"
        lost = f"-{currency}{show_price(float(loss))}{each}"
    first = " (first target)" if len(plan.targets) > 1 else ""
    return order, *_results(won + first, lost)


def _results(at_target: str, at_stop: str) -> tuple[Line, Line]:
    return Line("At target", at_target, result="target"), Line("At stop", at_stop, result="stop")
