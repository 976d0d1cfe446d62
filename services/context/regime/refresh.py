"""Poll the regime's sources, and store what has changed."""

from collections.abc import Sequence

from services.context.regime.combine_readings import observe, record
from services.context.regime.readings import poll_sources
from services.context.sources import Sources
from shared.api.regime import read_regime
from shared.bus import Bus, Transaction, transact
from shared.events.base import Event
from shared.views.regime import RegimeView


async def refresh(bus: Bus, sources: Sources) -> RegimeView:
    """Commits on its own, so that a conflict is retried without polling again."""
    view = await read_regime(Transaction(bus))
    poll = await poll_sources(sources, view, bus.clock())

    async def decide_events(transaction: Transaction) -> Sequence[Event]:
        nonlocal view
        before, now = await read_regime(transaction), transaction.now()
        observed = observe(before, poll, now)
        view = before._replace(observed=observed)
        return record(before, observed, now)

    await transact(bus, decide_events)
    return view


async def preview(bus: Bus, sources: Sources) -> RegimeView:
    """What these sources say now. Nothing is stored: they may not be the desk's own sources."""
    view = await read_regime(Transaction(bus))
    poll = await poll_sources(sources, view, bus.clock())
    return view._replace(observed=observe(view, poll, bus.clock()))
