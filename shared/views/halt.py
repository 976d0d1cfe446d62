"""Whether the desk is halted, and the messages about it."""

from collections.abc import Sequence

from shared.events.base import Event, Requester
from shared.events.bus_events import EntryLost
from shared.events.control import DeskHalted
from shared.formats.times import show_time

WHILE_HALTED = (
    "Alerts are recorded and rejected, no model is called and no card can be taken. "
    "Open cards still expire."
)
NO_EVALUATION_WHILE_HALTED = (
    "The desk is halted, so the card cannot be re-evaluated. No re-evaluation was used up."
)
NO_REVIEW_WHILE_HALTED = (
    "the desk is halted, so the committee cannot evaluate a review: resume, and ask again"
)
AFTER_A_HALT = (
    "Alerts that were rejected meanwhile stay rejected: ask for a review to evaluate one."
)


def active_halt(trail: Sequence[Event]) -> DeskHalted | None:
    """The halt in force, from the end of its trail. A deleted entry may have been one."""
    last = trail[-1] if trail else None
    if isinstance(last, EntryLost):
        reason = "the last halt or resume was deleted from Redis, so it counts as a halt"
        return DeskHalted(at=last.at, by=Requester(surface="cli", user_id="someone"), reason=reason)
    return last if isinstance(last, DeskHalted) else None


def show_halt(halt: DeskHalted) -> str:
    """Who, when and why, to follow the word "halted"."""
    why = f" ({halt.reason})" if halt.reason else ""
    return f"by {halt.by.label}, {show_time(halt.at)}{why}"
