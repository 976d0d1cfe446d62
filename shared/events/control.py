"""The `control` stream: the trader's halt switch."""

from shared.events.base import Event, Requester
from shared.events.requests import request_trail

HALT_TRAIL = "@halt"


class HaltEvent(Event, frozen=True, kw_only=True):
    """A halt or a resume. The last one on the trail is in force."""

    stream = "control"
    subject = HALT_TRAIL
    gap_trails = (HALT_TRAIL,)

    by: Requester
    request_id: str | None = None  # So that a command which several replicas receive acts once.

    @property
    def trails(self) -> tuple[str, ...]:
        return (HALT_TRAIL, request_trail(self.request_id)) if self.request_id else (HALT_TRAIL,)


class DeskHalted(HaltEvent, frozen=True, kw_only=True, tag="desk.halted.v1"):
    """Trading was halted: no admissions, model calls or Takes until it is resumed."""

    reason: str | None = None  # The trader's own text.


class DeskResumed(HaltEvent, frozen=True, kw_only=True, tag="desk.resumed.v1"):
    """The halt is over."""
