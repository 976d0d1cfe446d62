"""Asking the sources about the regime, and storing what has changed."""

from collections.abc import Sequence

from services.context.regime.combine_readings import observe, record
from services.context.regime.readings import look
from services.context.sources import Sources
from shared.api.regime import read_regime
from shared.bus import Bus, Transaction, transact
from shared.events.base import Event
from shared.views.regime import RegimeView


async def refresh(bus: Bus, sources: Sources) -> RegimeView:
    """Commits on its own, so that losing a race weighs the same answers again."""
    view = await read_regime(Transaction(bus))
    seen = await look(sources, view, bus.clock())

    async def weigh(transaction: Transaction) -> Sequence[Event]:
        nonlocal view
        before, now = await read_regime(transaction), transaction.now()
        observed = observe(before, seen, now)
        view = before._replace(observed=observed)
        return record(before, observed, now)

    await transact(bus, weigh)
    return view


async def preview(bus: Bus, sources: Sources) -> RegimeView:
    """What these sources say now. Nothing is stored: they may not be the desk's own sources."""
    view = await read_regime(Transaction(bus))
    seen = await look(sources, view, bus.clock())
    return view._replace(observed=observe(view, seen, bus.clock()))
