"""Concerns: what can make a trade a bad one even if its direction is right."""

from msgspec import Struct

from shared.events.recommendations import Action
from shared.trading.call import BEST_ACTIONS

_SEVERITY = {kind: place for place, kind in enumerate(BEST_ACTIONS)}


class Concern(Struct, frozen=True):
    kind: str
    text: str  # RISK's clause, with its numbers.
    summary: str = ""  # For PIVOT: a clause if it blocks a TAKE, otherwise a noun phrase.
    remedy: str = ""  # What would unblock a TAKE.

    @property
    def best_action(self) -> Action:
        return BEST_ACTIONS[self.kind]


def note(text: str) -> Concern:
    """Something that the trader should know, which does not affect the call."""
    return Concern("note", text)


def by_severity(concerns: list[Concern]) -> list[Concern]:
    return sorted(concerns, key=lambda concern: _SEVERITY[concern.kind])
