"""Text about a recommendation: its models, their cost, and what a revision changed."""

from typing import get_args

from shared.events.recommendations import RecommendationMade, SeatName, SeatResult, Usage
from shared.formats.numbers import show_price
from shared.formats.text import counted, one_line
from shared.views.model_spending import at_prices
from shared.views.option_choices import chosen
from shared.views.option_text import structure_name

_MAX_CAUSE = 160
_MAX_MODEL = 60


def show_models_used(made: RecommendationMade) -> str:
    """`rules, with no model`, a model's name, or each of several with its seats."""
    if not made.seat_results:
        return "rules, with no model" if made.made_by == "rules" else one_line(made.made_by, 60)
    seats: dict[str, list[str]] = {}
    for seat in get_args(SeatName):
        result = _seat_result(made, seat)
        author = one_line(result.model, _MAX_MODEL) if result and not result.failure else "rules"
        seats.setdefault(author, []).append(seat)
    if len(seats) > 1:
        return "; ".join(f"{author} as {', '.join(held)}" for author, held in seats.items())
    (author,) = seats
    return "rules, as no model answered" if author == "rules" else author


def seat_warnings(made: RecommendationMade, seat: SeatName) -> list[str]:
    """Warnings about a seat's text: a fallback to the rules, or removed claims."""
    if (result := _seat_result(made, seat)) is None:
        return []
    flags = []
    if result.failure:
        flags.append(f"Rules replaced the model for {seat}: {one_line(result.failure, _MAX_CAUSE)}")
    if result.removed:
        flags.append(f"{counted(result.removed, 'claim')} removed, with no fact to rest on")
    return flags


def show_usage(usage: Usage) -> str:
    calls = counted(usage.calls, "call")
    if usage.usd is None:
        return f"{calls}, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    dollars = "under $0.0001" if 0 < usage.usd < 0.0001 else f"${show_price(round(usage.usd, 4))}"
    return f"{calls}, {at_prices(dollars, usage.prices)}"


def call_change(made: RecommendationMade) -> str:
    """How a revision's call differs from that of the previous card."""
    change, conviction = made.change, made.seats.pivot.conviction
    if change is None:
        return f"the call is {made.action}"
    if change.was != made.action:
        return f"the call changed from {change.was} to {made.action}"
    if change.was_conviction != conviction:
        moved = f"from {change.was_conviction} to {conviction}"
        return f"the call is still {made.action}, but conviction went {moved}"
    return f"the call is still {made.action}"


def revision_lines(old: RecommendationMade, new: RecommendationMade) -> list[str]:
    """The committee's answer to an objection, and then what changed."""
    return [new.change.why if new.change else call_change(new), *differences(old, new)]


def differences(old: RecommendationMade, new: RecommendationMade) -> list[str]:
    """A sentence for each term of the trade that changed."""
    before, after = _terms(old), _terms(new)
    return [
        f"{name}: was {before[name]}, now {now}."
        for name, now in after.items()
        if before[name] != now
    ]


def option_trade(made: RecommendationMade) -> str:
    """The card's first option order: `2 × Apr 17 100/105 call spread at 2.00`."""
    if (order := chosen(made, None)) is None:
        return "none"
    structure, count = order.structure, "" if order.contracts is None else f"{order.contracts} × "
    credit = " credit" if structure.debit < 0 else ""
    return f"{count}{structure_name(structure)} at {show_price(structure.limit_price)}{credit}"


def _terms(made: RecommendationMade) -> dict[str, str]:
    plan = made.plan
    return {
        "Call": f"{made.action} with {made.seats.pivot.conviction} conviction",
        "Entry": show_price(plan.entry) if plan else "none",
        "Stop": show_price(plan.stop) if plan else "none",
        "Target": " and ".join(map(show_price, plan.targets)) if plan else "none",
        "Risk budget": f"${show_price(plan.risk_usd)}" if plan and plan.risk_usd else "none",
        "Shares": f"{plan.shares:,}" if plan and plan.shares else "none",
        "Contracts": f"{plan.contracts:,}" if plan and plan.contracts else "none",
        "Options": option_trade(made),
    }


def _seat_result(made: RecommendationMade, seat: str) -> SeatResult | None:
    return next((result for result in made.seat_results if result.seat == seat), None)
