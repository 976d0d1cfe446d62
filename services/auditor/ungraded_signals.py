"""What the trails of ungraded signals say. A trail that has not grown is not read again."""

from collections.abc import Sequence
from typing import NamedTuple

from services.auditor.grading_input import GradingInputs, terms_in
from shared.bus import Transaction
from shared.events.base import Event
from shared.events.outcomes import GradePending, SignalGraded
from shared.views.card import CardView, card_view

REMEMBERED = 2000  # A desk's open signals. Any more are read afresh.


class Case(NamedTuple):
    terms: GradingInputs
    card: CardView
    last_pending: GradePending | None


class Cases:
    """Trails are only ever added to, so one of the same length says the same."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[int, Case]] = {}  # With its trail's length. Oldest first.

    async def read(self, transaction: Transaction, signal_ids: Sequence[str]) -> list[Case]:
        """Those of these signals that await a grade. The turn is guarded by all their trails."""
        known = {each: self._known[each] for each in signal_ids if each in self._known}
        if known:
            await transaction.trails(known, last=1)
        cases = {
            each: case for each, (size, case) in known.items() if transaction.guards[each] == size
        }
        if unknown := [each for each in signal_ids if each not in cases]:
            for signal_id, trail in (await transaction.trails(unknown)).items():
                self.forget(signal_id)
                if case := _case_in([event for event in trail if event.subject == signal_id]):
                    cases[signal_id] = case
                    self._remember(signal_id, len(trail), case)
        return [cases[each] for each in signal_ids if each in cases]

    def forget(self, signal_id: str) -> None:
        self._known.pop(signal_id, None)

    def _remember(self, signal_id: str, length: int, case: Case) -> None:
        self._known[signal_id] = length, case
        if len(self._known) > REMEMBERED:
            self.forget(next(iter(self._known)))


def _case_in(own: Sequence[Event]) -> Case | None:
    if any(isinstance(event, SignalGraded) for event in own):
        return None
    card = card_view(own)
    if (terms := terms_in(own, card)) is None:
        return None
    last = next((event for event in reversed(own) if isinstance(event, GradePending)), None)
    return Case(terms, card, last)
