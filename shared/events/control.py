"""The `control` stream: the trader's halt switch, and the rules in force."""

from shared.events.base import Event, Record, Requester, Time
from shared.events.requests import request_trail

HALT_TRAIL = "@halt"
RULES_TRAIL = "@rules"


def rules_trail(rules_id: str) -> str:
    """The trail on which a signal's later stages find the rules that its verdict names."""
    return f"{RULES_TRAIL}/{rules_id}"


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


class RulesFile(Record, frozen=True, kw_only=True):
    """The state of the rules file when it was read."""

    path: str
    place: str  # Tells it from a file of the same path on another machine.
    digest: str  # Of its contents, valid or not.
    saved_at: Time | None = None  # None if it does not exist.


class RulesRecorded(Event, frozen=True, kw_only=True, tag="rules.recorded.v1"):
    """The rules file changed. If it has a fault, the id and text are the last good ones."""

    stream = "control"
    subject = RULES_TRAIL

    rules_id: str  # A hash of the text.
    text: str
    file: RulesFile
    fault: str | None = None
    by: Requester | None = None  # None for an edit of the file.

    @property
    def trails(self) -> tuple[str, ...]:
        return (RULES_TRAIL,) if self.fault else (RULES_TRAIL, rules_trail(self.rules_id))
