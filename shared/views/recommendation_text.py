"""Who sat, at what cost, and what came of sitting again: the words that every surface uses."""

from shared.events.recommendations import RecommendationMade, SeatName, SeatResult, Usage
from shared.formats.numbers import show_number, show_price
from shared.formats.text import counted, one_line
from shared.formats.times import show_day
from shared.views.card import CardView
from shared.views.model_spending import at_prices

_MAX_CAUSE = 160
_MAX_MODEL = 60


def show_models_used(made: RecommendationMade) -> str:
    """`rules, with no model`, a model's name, or each of several with its seats."""
    if not made.chairs:
        return "rules, with no model" if made.made_by == "rules" else one_line(made.made_by, 60)
    seats: dict[str, list[str]] = {}
    for seat in ("TORO", "URSA", "RISK", "PIVOT"):
        chair = _chair(made, seat)
        sitter = one_line(chair.model, _MAX_MODEL) if chair and not chair.failure else "rules"
        seats.setdefault(sitter, []).append(seat)
    if len(seats) > 1:
        return "; ".join(f"{sitter} as {', '.join(held)}" for sitter, held in seats.items())
    (sitter,) = seats
    return "rules, as no model could sit" if sitter == "rules" else sitter


def seat_warnings(made: RecommendationMade, seat: SeatName) -> list[str]:
    """What the trader must know before trusting a seat's words."""
    if (chair := _chair(made, seat)) is None:
        return []
    flags = []
    if chair.failure:
        flags.append(f"The rules sat in for {seat}: {one_line(chair.failure, _MAX_CAUSE)}")
    if chair.struck == 1:
        flags.append("1 sentence struck: it held a figure that matches no fact")
    elif chair.struck:
        flags.append(f"{chair.struck} sentences struck: each held a figure that matches no fact")
    return flags


def show_usage(usage: Usage) -> str:
    calls = counted(usage.calls, "call")
    if usage.usd is None:
        return f"{calls}, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    dollars = "under $0.0001" if 0 < usage.usd < 0.0001 else f"${show_price(round(usage.usd, 4))}"
    return f"{calls}, {at_prices(dollars, usage.prices)}"


def call_change(made: RecommendationMade) -> str:
    """A revision's call against that of the card before it."""
    rethink, conviction = made.rethink, made.seats.pivot.conviction
    if rethink is None:
        return f"the call is {made.action}"
    if rethink.was != made.action:
        return f"the call changed from {rethink.was} to {made.action}"
    if rethink.was_conviction != conviction:
        moved = f"from {rethink.was_conviction} to {conviction}"
        return f"the call is still {made.action}, but conviction went {moved}"
    return f"the call is still {made.action}"


def differences(old: RecommendationMade, new: RecommendationMade) -> list[str]:
    """A sentence for each thing that a trader acts on, if it is not as it was."""
    before, after = _terms(old), _terms(new)
    return [
        f"{name}: was {before[name]}, now {now}."
        for name, now in after.items()
        if before[name] != now
    ]


def option_trade(made: RecommendationMade) -> str:
    """The order that the card proposes: `2 × Apr 17 100/105 call spread at 2.00`."""
    if made.options is None or (structure := made.options.structure) is None:
        return "none"
    long, short, contracts = structure.long, structure.short, made.options.contracts
    count = "" if contracts is None else f"{contracts} × "
    strikes = "/".join(show_number(leg.strike) for leg in (long, short) if leg)
    kind = f"{long.right} spread" if short else long.right
    expiry = show_day(long.expiry)
    return f"{count}{expiry} {strikes} {kind} at {show_price(structure.debit)}"


def reevaluation_status(card: CardView) -> str | None:
    """What an open card says of a re-evaluation that has given no revision."""
    if card.sitting:
        return "The committee is sitting again. Until it has finished, this card stands."
    if card.evaluation_failed:
        return "The committee could not sit again, so this card stands."
    return None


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


def _chair(made: RecommendationMade, seat: str) -> SeatResult | None:
    return next((chair for chair in made.chairs if chair.seat == seat), None)
