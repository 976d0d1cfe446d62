"""Loads ungraded signals from their trails, and caches them until a trail grows."""

from collections.abc import Sequence
from typing import NamedTuple

from services.auditor.levels_and_start import GradingInputs, grading_inputs
from shared.bus import Transaction
from shared.events.base import Event
from shared.events.outcomes import GradePending, SignalGraded
from shared.views.card import CardView, card_view

CACHE_SIZE = 2000  # Enough for a desk's open signals.


class Ungraded(NamedTuple):
    inputs: GradingInputs
    card: CardView
    last_pending: GradePending | None


class UngradedCache:
    """Trails are append-only, so one of the same length is unchanged."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[int, Ungraded]] = {}  # With its trail's length. Oldest first.

    async def read(self, transaction: Transaction, signal_ids: Sequence[str]) -> list[Ungraded]:
        """Return those that still need a grade. All their trails guard the transaction."""
        known = {each: self._known[each] for each in signal_ids if each in self._known}
        if known:
            await transaction.trails(known, last=1)
        items = {
            each: item for each, (size, item) in known.items() if transaction.guards[each] == size
        }
        if unknown := [each for each in signal_ids if each not in items]:
            for signal_id, trail in (await transaction.trails(unknown)).items():
                self.forget(signal_id)
                if item := from_trail([event for event in trail if event.subject == signal_id]):
                    items[signal_id] = item
                    self._known[signal_id] = len(trail), item
                    if len(self._known) > CACHE_SIZE:
                        self.forget(next(iter(self._known)))
        return [items[each] for each in signal_ids if each in items]

    def forget(self, signal_id: str) -> None:
        self._known.pop(signal_id, None)


def from_trail(own: Sequence[Event]) -> Ungraded | None:
    if any(isinstance(event, SignalGraded) for event in own):
        return None
    card = card_view(own)
    if (inputs := grading_inputs(own, card)) is None:
        return None
    last = next((event for event in reversed(own) if isinstance(event, GradePending)), None)
    return Ungraded(inputs, card, last)
