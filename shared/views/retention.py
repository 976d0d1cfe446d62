"""What the archiver keeps in Redis: the ends of trails, and entries that a group still needs.

With one marked exception, no decision depends on these rules. They let daily work run without
reading an archive file, and so on a machine that has no archive folder.
"""

from collections.abc import Sequence
from datetime import MAXYEAR, datetime, timedelta
from typing import NamedTuple

from shared.config.workers import WORKERS
from shared.events.alerts import AlertRefused, BreakerReceived, ExitReceived
from shared.events.base import ONE_OFF_RESEND_WINDOW, Event
from shared.events.health_records import Heartbeat
from shared.events.outcomes import BaselineMeasured, SignalGraded
from shared.events.verdicts import SignalVerdict
from shared.trading.holding import hold_calendar_days
from shared.views.iv_rank import MOST_DAYS

ALL = 2**31

_CLOSED = timedelta(days=2)
_UNGRADED = timedelta(days=60)
_AFTER_THE_HOLD = timedelta(days=45)  # For holidays, and for bars that come late.
_CLOSING = (SignalGraded, BaselineMeasured, AlertRefused, BreakerReceived, ExitReceived)
# Temporary trails, and how long each stays after its last event.
_TEMPORARY = {
    # The exception: the ingestor assumes that an evicted alert is outside this window.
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
    "@quotes/": _AFTER_THE_HOLD,
    "@request/": _CLOSED,
    "@responses/": timedelta(days=30),
    "@session/": timedelta(days=365),
}
# Any other "@" trail is permanent, and this many of its last events stay.
_PERMANENT = {
    "@dead": ALL,
    "@halt": 1,
    "@journal": ALL,
    "@pin": 1,
    "@regime": 1,
    "@rejected/": 1,
    "@rules": 1,
    "@rules/": 1,
    "@timers": 1,
    "@volatility/": MOST_DAYS,
    "@whale/": 1,
}
_KEPT_BY_DEFAULT = 500
_OPTIONAL_GROUPS = {group: name for name, spec in WORKERS.items() for group in spec.optional_groups}
_STARTUP_TIME = timedelta(minutes=2)  # A worker's groups do not all start at the same instant.


class Retention(NamedTuple):
    last: int  # How many of the trail's last events.
    until: datetime | None = None  # When to ask again.


def retention_of(subject: str, events: Sequence[Event], now: datetime) -> Retention:
    """`events` is what Redis has of a signal's trail, or the last event of any other."""
    family = "".join(subject.partition("/")[:2])
    if subject.startswith("@") and family not in _TEMPORARY:
        return Retention(_PERMANENT.get(family, _KEPT_BY_DEFAULT))
    if not events:
        return Retention(0)
    until = (
        _add(events[-1].at, _TEMPORARY[family])
        if family in _TEMPORARY
        else _signal_kept_until(events)
    )
    if until < now:
        return Retention(0)
    # An alert that is sent every day, or a weekly notice, never ends, and only its end is read.
    return Retention({"@alert/": 1, "@notice/": _KEPT_BY_DEFAULT}.get(family, ALL), until)


def required_groups(stream: str) -> tuple[str, ...]:
    return tuple(name for name, spec in WORKERS.items() if spec.input_stream == stream)


def is_group_disabled(group: str, beats: Sequence[Heartbeat], now: datetime) -> bool:
    """Whether the group's worker has been running for a while with no heartbeat from the group."""
    owner = next(
        (name for start, name in _OPTIONAL_GROUPS.items() if group.startswith(start)), None
    )
    last_beat = max((beat.at for beat in beats if beat.group == group), default=None)
    for beat in beats:
        if beat.group == owner and beat.started:
            is_running = now - beat.at < _STARTUP_TIME
            is_settled = beat.at - beat.started > _STARTUP_TIME
            if is_running and is_settled and (last_beat is None or last_beat < beat.started):
                return True
    return False


def _signal_kept_until(events: Sequence[Event]) -> datetime:
    last = max(getattr(event, "expires_at", None) or event.at for event in events)
    if any(isinstance(event, _CLOSING) for event in events):
        return _add(last, _CLOSED)
    signals = [event.signal for event in events if isinstance(event, SignalVerdict)]
    hold = timedelta(days=max(map(hold_calendar_days, signals), default=0))
    return _add(last, max(_UNGRADED, hold + _AFTER_THE_HOLD))


def _add(time: datetime, span: timedelta) -> datetime:
    return time + span if time.year < MAXYEAR - 1 else time
