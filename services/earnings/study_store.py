"""A ticker's study on the bus. Each write rests on its trail, so it is made once by whoever."""

from collections.abc import Callable, Sequence

from shared.bus import Bus, Transaction, transact
from shared.events.base import Event, Output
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


async def read_quarter(bus: Bus, release: Release) -> Quarter | None:
    quarters = await read_quarters(bus, release.ticker)
    return next((each for each in quarters if each.release.accession == release.accession), None)


async def count_events(bus: Bus, ticker: str) -> int:
    return len(await bus.trail(study_trail(ticker)))


async def read_bundle(reader: Bus | Transaction, release: Release) -> BundleAssembled | None:
    """The last, which is the one that any prediction rests on."""
    trail = await reader.trail(bundle_trail(release.ticker, release.accession), last=1)
    return next((each for each in trail if isinstance(each, BundleAssembled)), None)


async def write_once(
    bus: Bus, event: QuarterEvent, *with_it: Output, resting_on: BundleAssembled | None = None
) -> None:
    """Unless the quarter has an event of that type already."""
    outputs = [event, *with_it]
    await _write(bus, event.release, outputs, _has(type(event)), resting_on)


async def write_bundle(bus: Bus, bundle: BundleAssembled) -> None:
    await _write(bus, bundle.release, [], _has(QuarterPredicted), bundle)


async def write_skip(bus: Bus, skip: QuarterSkipped) -> None:
    """Unless that is no news."""

    def is_known(own: Sequence[Event]) -> bool:
        last = own[-1] if own else None
        return _has(QuarterAttributed)(own) or (
            isinstance(last, QuarterSkipped) and last.reason == skip.reason
        )

    await _write(bus, skip.release, [skip], is_known, None)


def _has(kind: type[QuarterEvent]) -> Callable[[Sequence[Event]], bool]:
    return lambda own: any(isinstance(each, kind) for each in own)


async def _write(
    bus: Bus,
    release: Release,
    outputs: Sequence[Output],
    is_done: Callable[[Sequence[Event]], bool],
    bundle: BundleAssembled | None,
) -> None:
    async def decide(transaction: Transaction) -> Sequence[Output]:
        trail = await transaction.trail(study_trail(release.ticker))
        events = (each for each in trail if isinstance(each, QuarterEvent))
        if is_done([each for each in events if each.release.accession == release.accession]):
            return []
        # A replica may have stored a bundle of its own since ours.
        if bundle and not (
            (last := await read_bundle(transaction, release)) and last.bundle == bundle.bundle
        ):
            return [bundle, *outputs]
        return outputs

    await transact(bus, decide)
