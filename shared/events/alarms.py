"""The `alarms` stream: problems that were raised and cleared."""

import msgspec

from shared.events.base import Event, Record, Time

ALARMS_TRAIL = "@alarms"


def incident_trail(incident_id: str) -> str:
    """The trail of one incident: its alarm, and then its all-clear."""
    return f"@alarm/{incident_id}"


class OpenAlarm(Record, frozen=True, kw_only=True):
    """An alarm that has not been cleared."""

    title: str
    incident_id: str = msgspec.field(name="spell")
    since: Time
    host: str  # Where it was raised.


class AlarmEvent(Event, frozen=True, kw_only=True):
    stream = "alarms"
    subject = ALARMS_TRAIL

    key: str  # What is wrong, such as worker:gatekeeper.
    title: str
    text: str = ""
    incident_id: str = msgspec.field(default="", name="spell")
    owed_to: tuple[str, ...] = ()  # The channels to deliver it to; none if it was sent directly.
    still_open: dict[str, OpenAlarm] = {}  # After this event, so that only the last need be read.

    @property
    def trails(self) -> tuple[str, ...]:
        incident = self.incident_id
        return (ALARMS_TRAIL, incident_trail(incident)) if incident else (ALARMS_TRAIL,)


class AlarmRaised(AlarmEvent, frozen=True, kw_only=True, tag="alarm.raised.v1"):
    """Something has gone wrong."""


class AlarmCleared(AlarmEvent, frozen=True, kw_only=True, tag="alarm.cleared.v1"):
    """The problem has ended."""
