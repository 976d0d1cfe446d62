"""Read and write a ticker's study events. Trail guards make each write happen once."""

from collections.abc import Sequence

from shared.bus import Bus, Transaction, transact
from shared.events.base import Output
from shared.events.earnings_studies import (
    BundleAssembled,
    QuarterAttributed,
    QuarterEvent,
    QuarterPredicted,
    QuarterSkipped,
    Release,
    bundle_trail,
    study_trail,
)
from shared.views.earnings_study import Quarter, quarters_of


async def read_quarters(bus: Bus, ticker: str) -> list[Quarter]:
    return quarters_of(await bus.trail(study_trail(ticker)))


async def read_quarter(bus: Bus, release: Release) -> Quarter:
    """Return the release's quarter, which is empty if nothing is stored for it."""
    quarters = {each.release.accession: each for each in await read_quarters(bus, release.ticker)}
    return quarters.get(release.accession, Quarter(release))


async def count_events(bus: Bus, ticker: str) -> int:
    return len(await bus.trail(study_trail(ticker)))


async def read_bundle(reader: Bus | Transaction, release: Release) -> BundleAssembled | None:
    """Return the latest bundle, which is the one that any prediction used."""
    trail = await reader.trail(bundle_trail(release.ticker, release.accession), last=1)
    return next((each for each in trail if isinstance(each, BundleAssembled)), None)


async def write_once(
    bus: Bus, event: QuarterEvent, *follow_ups: Output, based_on: BundleAssembled | None = None
) -> None:
    """Write an event and its follow-ups, unless the quarter's history makes it redundant."""
    release = event.release

    async def decide(transaction: Transaction) -> Sequence[Output]:
        trail = await transaction.trail(study_trail(release.ticker))
        events = (each for each in trail if isinstance(each, QuarterEvent))
        if _is_redundant(event, [e for e in events if e.release.accession == release.accession]):
            return []
        outputs = [] if event is based_on else [event, *follow_ups]
        if based_on:  # A replica may have stored a bundle of its own since ours.
            last = await read_bundle(transaction, release)
            if not last or last.bundle != based_on.bundle:
                return [based_on, *outputs]
        return outputs

    await transact(bus, decide)


def _is_redundant(event: QuarterEvent, history: Sequence[QuarterEvent]) -> bool:
    kinds = set(map(type, history))
    if isinstance(event, QuarterSkipped):
        last = history[-1] if history else None
        is_repeat = isinstance(last, QuarterSkipped) and last.reason == event.reason
        return is_repeat or QuarterAttributed in kinds
    return (QuarterPredicted if isinstance(event, BundleAssembled) else type(event)) in kinds
