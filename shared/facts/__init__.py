"""Market facts about a signal's ticker, one module each. Only `read.py` does I/O.

To add one, give `Context` a field such as `adx`, and define `ADX` in a module named `adx.py`.
"""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from shared.events.alerts import Signal
from shared.events.contexts import Context, Fact
from shared.facts.definition import FactDefinition

FACTS: tuple[FactDefinition[Any], ...] = tuple(
    getattr(import_module(f"{__name__}.{field}"), field.upper())
    for field in Context.__struct_fields__  # Which is also the order in which they are shown.
    if find_spec(f"{__name__}.{field}")
)


def relevant_facts(
    context: Context, signal: Signal
) -> Iterator[tuple[FactDefinition[Any], Fact[Any]]]:
    """The facts that matter for this asset. A context stored before a fact was added lacks it."""
    for definition in FACTS:
        fact = getattr(context, definition.field)
        if fact is None or signal.asset not in definition.assets:
            continue
        has_no_bars = fact.status == context.technicals.status == "unavailable"
        if not (definition.needs_daily_bars and has_no_bars):
            yield definition, fact
