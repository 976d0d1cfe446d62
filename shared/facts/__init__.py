"""Market facts about a signal's ticker, one module each. Only `read.py` does I/O.

To add one, write its module, list it in `FACTS`, and give `Context` a field that defaults to None.
"""

from collections.abc import Iterator
from typing import Any

from shared.events.alerts import Signal
from shared.events.contexts import Context, Fact
from shared.facts.definition import FactDefinition
from shared.facts.quote import QUOTE
from shared.facts.sector import SECTOR
from shared.facts.technicals import TECHNICALS

FACTS: tuple[FactDefinition[Any], ...] = (QUOTE, TECHNICALS, SECTOR)  # In the order shown.


def relevant_facts(
    context: Context, signal: Signal
) -> Iterator[tuple[FactDefinition[Any], Fact[Any]]]:
    """The facts that matter for this asset. A context stored before a fact was added lacks it."""
    for definition in FACTS:
        fact = getattr(context, definition.field)
        if fact is not None and signal.asset in definition.assets:
            yield definition, fact
