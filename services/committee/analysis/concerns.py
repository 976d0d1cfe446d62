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
    topic: str = ""  # The id by which a model cites it, if its kind does not say what it is about.

    @property
    def best_action(self) -> Action:
        return BEST_ACTIONS[self.kind]


def note(topic: str, text: str) -> Concern:
    """Something that the trader should know, which does not affect the call."""
    return Concern("note", text, topic=topic)


def by_severity(concerns: list[Concern]) -> list[Concern]:
    return sorted(concerns, key=lambda concern: _SEVERITY[concern.kind])
