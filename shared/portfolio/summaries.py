"""A card's summary from `committee fill`: one entry and one exit, with no contract named."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from hashlib import sha256

from msgspec.structs import replace

from shared.events.alerts import Signal
from shared.events.journal import Fill, JournalChanged
from shared.events.outcomes import FillRecorded
from shared.portfolio.cards import with_card
from shared.portfolio.symbols import symbol_of

_WRITTEN_UP_WITHIN = timedelta(days=30)


def summary_change(
    event: FillRecorded, signal: Signal, fills: Mapping[str, Fill]
) -> JournalChanged:
    """It replaces any earlier summary of the same alert, or of a review of that alert."""
    entry = Fill(
        id="",
        symbol=symbol_of(signal),
        quantity=Decimal(repr(event.quantity)),
        price=Decimal(repr(event.entry)),
        multiplier=Decimal(repr(event.multiplier)),
        at=event.at,
        has_time=False,  # Only when it was written down is known.
        effect="open",
        is_summary=True,
    )
    entry = with_card(entry, signal)
    stem = "s" + sha256(str(entry.idea_id).encode()).hexdigest()[:11]
    entry_id, exit_id = f"{stem}-in", f"{stem}-out"
    # A correction must not move an old loss into today's limit.
    opened_at, closed_at = (fills.get(each, entry).at for each in (entry_id, exit_id))
    added = [replace(entry, id=entry_id, at=min(opened_at, closed_at))]
    if event.exit is not None:
        price = Decimal(repr(event.exit))
        added.append(
            replace(
                entry,
                id=exit_id,
                quantity=-entry.quantity,
                price=price,
                at=closed_at,
                effect="close",
            )
        )
    removed = (exit_id,) if event.exit is None and exit_id in fills else ()
    return JournalChanged(at=event.at, by=event.by, added=tuple(added), removed=removed)


def is_summary_of(summary: Fill, entry: Sequence[Fill]) -> bool:
    """Whether a real order on the same ticker, with no card, has the summary's size and price."""
    first = entry[0]
    if abs(first.quantity) != abs(summary.quantity) or first.multiplier != summary.multiplier:
        return False
    paid = sum(fill.quantity * fill.price for fill in entry)
    is_near = -timedelta(days=1) <= summary.at - first.at <= _WRITTEN_UP_WITHIN
    return is_near and paid == summary.quantity * summary.price
