"""Turn the card that prompted a deep dive into evidence. Positions are never included."""

from collections.abc import Iterator
from typing import Any

from shared.events.citations import Statement
from shared.events.contexts import Fact
from shared.events.recommendations import RecommendationMade
from shared.facts import relevant_facts
from shared.formats.numbers import show_price
from shared.formats.times import show_time
from shared.views.card import card_price


def card_facts(made: RecommendationMade) -> tuple[Statement, ...]:
    """Use measured facts only: the seats' text may mention holdings, and is not evidence."""
    ticker = made.signal.ticker
    source = f"The {ticker} card, {show_time(made.at)}"
    return tuple(
        Statement(f"card_{number}", line, source, is_quoted=True)
        for number, line in enumerate(_lines(made), 1)
    )


def _lines(made: RecommendationMade) -> Iterator[str]:
    context, regime = made.context, made.context.regime
    yield f"Alert: {made.signal.direction} on {made.signal.ticker}"
    yield f"Market regime ({regime.status}): {regime.bias}, DEFCON {regime.defcon}"
    if price := card_price(made):
        yield f"Price at {show_time(price.at)}: {show_price(price.value)}"
    if plan := made.plan:
        yield f"Planned entry: {show_price(plan.entry)}"
        yield f"Planned stop: {show_price(plan.stop)}"
        yield f"Planned targets: {', '.join(map(show_price, plan.targets))}"
    for definition, fact in relevant_facts(context, made.signal):
        if fact.value is None:
            continue
        if definition.research_figures:
            figures = definition.research_figures(fact.value)
        else:
            figures = {definition.label: definition.describe(fact.value, made.signal.asset)}
        yield from (f"{label}{_status_label(fact)}: {text}" for label, text in figures.items())
    if context.macro_events.value is None:
        yield "Economic calendar: unavailable"
    for event in (context.macro_events.value or ())[:5]:
        yield f"Coming event{_status_label(context.macro_events)}: {event.event}, {event.date}"


def _status_label(fact: Fact[Any]) -> str:
    return "" if fact.status == "ok" else f" ({fact.status})"
