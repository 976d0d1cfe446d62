"""What of a trail stays in Redis after its events have left their streams.

No rule depends on this for its answer, with one exception that is marked. It is what lets the
daily work go on without reading a file, and so on a machine that has no archive folder.
"""

from collections.abc import Sequence
from datetime import MAXYEAR, datetime, timedelta
from typing import NamedTuple

from shared.events.alerts import AlertRefused, BreakerReceived
from shared.events.base import ONE_OFF_RESEND_WINDOW, Event
from shared.events.bus_records import Heartbeat
from shared.events.outcomes import SignalGraded

ALL = 2**31

_CLOSED = timedelta(days=2)
_UNGRADED = timedelta(days=60)
# Trails that come and go, by how long they stay after their last event.
_PASSING = {
    # The exception: the ingestor takes an alert that has gone to be outside this window.
    "@alert/": ONE_OFF_RESEND_WINDOW + timedelta(days=1),
    "@alarm/": timedelta(days=30),
    "@answer/": timedelta(days=30),
    "@budget/": _CLOSED,
    "@bundle/": _CLOSED,
    "@day/": _CLOSED,
    "@digest/": _CLOSED,
    "@intent/": _CLOSED,
    "@job/": _CLOSED,
    "@merged/": _CLOSED,
    "@message/": timedelta(days=30),
    "@notice/": timedelta(days=60),
    "@progress/": _CLOSED,
    "@purse/": _CLOSED,
    "@request/": _CLOSED,
    "@responses/": timedelta(days=30),
    "@session/": timedelta(days=365),
}
# Any other trail that is not a signal's stands for good, and its last few events stay.
_STANDING = {
    "@dead": ALL,
    "@halt": 1,
    "@pin": 1,
    "@regime": 1,
    "@rejected/": 1,
    "@timers": 1,
    "@whale/": 1,
}
_STANDING_BY_DEFAULT = 500
# The way from an alert to its card. These hold their streams even if they have never yet run.
_AWAITED = {
    "alerts": ("gatekeeper",),
    "verdicts": ("context",),
    "contexts": ("committee",),
    "recommendations": ("discord-publisher", "approvals"),
}
# The groups that run only under some setting, by how their names start, and whose they are.
_OPTIONAL = {"card-editor": "discord-publisher", "filings": "earnings", "alarms-": "watchdog"}
_A_WHILE = timedelta(minutes=2)  # A worker's groups do not all start at the same instant.


class Retention(NamedTuple):
    last: int  # How many of the trail's last events.
    until: datetime | None = None  # When to ask again.


def retention_of(subject: str, events: Sequence[Event], now: datetime) -> Retention:
    """`events` is what Redis has of a signal's trail, or the last event of any other."""
    family = "".join(subject.partition("/")[:2])
    if subject.startswith("@") and family not in _PASSING:
        return Retention(_STANDING.get(family, _STANDING_BY_DEFAULT))
    if not events:
        return Retention(0)
    until = _add(events[-1].at, _PASSING[family]) if family in _PASSING else _end_of_story(events)
    if until < now:
        return Retention(0)
    # An alert that is sent every day, or a weekly notice, never ends, and only its end is read.
    return Retention({"@alert/": 1, "@notice/": _STANDING_BY_DEFAULT}.get(family, ALL), until)


def required_groups(stream: str) -> tuple[str, ...]:
    return _AWAITED.get(stream, ())


def is_group_disabled(group: str, beats: Sequence[Heartbeat], now: datetime) -> bool:
    """Whether its worker is running, and has been for a while with no sign of the group."""
    owner = next((name for start, name in _OPTIONAL.items() if group.startswith(start)), None)
    last_sign = max((beat.at for beat in beats if beat.group == group), default=None)
    for beat in beats:
        if beat.group == owner and beat.started:
            is_running = now - beat.at < _A_WHILE
            is_settled = beat.at - beat.started > _A_WHILE
            if is_running and is_settled and (last_sign is None or last_sign < beat.started):
                return True
    return False


def _end_of_story(events: Sequence[Event]) -> datetime:
    closed = any(isinstance(e, SignalGraded | AlertRefused | BreakerReceived) for e in events)
    last = max(getattr(event, "expires_at", None) or event.at for event in events)
    return _add(last, _CLOSED if closed else _UNGRADED)


def _add(time: datetime, span: timedelta) -> datetime:
    return time + span if time.year < MAXYEAR - 1 else time
