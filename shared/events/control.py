"""The `control` stream: the trader's halt switch."""

from typing import ClassVar

from shared.events.base import Event, Requester
from shared.events.requests import request_trail

HALT_TRAIL = "@halt"


class HaltEvent(Event, frozen=True, kw_only=True):
    """Either way of the switch. The last one on the trail stands."""

    stream: ClassVar[str] = "control"
    gap_trails: ClassVar[tuple[str, ...]] = (HALT_TRAIL,)

    by: Requester
    request_id: str | None = None  # From a surface whose replicas all hear one command.

    @property
    def subject(self) -> str:
        return HALT_TRAIL

    @property
    def trails(self) -> tuple[str, ...]:
        return (HALT_TRAIL, request_trail(self.request_id)) if self.request_id else (HALT_TRAIL,)


class DeskHalted(HaltEvent, frozen=True, kw_only=True, tag="desk.halted.v1"):
    """From here nothing is admitted, asked of a model or approved."""

    reason: str | None = None  # The trader's own text.


class DeskResumed(HaltEvent, frozen=True, kw_only=True, tag="desk.resumed.v1"):
    """The halt is over."""
