"""Rules for when to raise an alarm and when to clear it."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from shared.events.alarms import AlarmCleared, AlarmEvent, AlarmRaised, OpenAlarm
from shared.events.base import Event
from shared.formats.numbers import show_span
from shared.views.health import Health
from shared.views.problems import REDIS, Problem

OpenAlarms = Mapping[str, OpenAlarm]

# Two problems that a single health check cannot show.
REDIS_RESTARTED = Problem(
    REDIS,
    "Redis stopped, and was started again",
    "A webhook that came meanwhile was refused.",
    "See whether an alert fired just now, and whether the machine is short of memory or disk.",
)
CHECK_FAILING = Problem(
    "health-check",
    "The health check keeps failing",
    "Until it works, no other problem can be detected.",
    "Read the watchdog's log.",
)

_PER_HOST_KINDS = ("disk", "segments", "setting")
_NO_GRACE_PERIOD = ("dead-letters", "disk", "history:", "memory", "segments")
_REPEAT_AFTER = timedelta(minutes=5)


class Timing(NamedTuple):
    """In seconds."""

    check_interval: float = 5
    raise_after: float = 4  # So a problem must show in two checks.
    restart_allowance: float = 18  # How long a worker or Redis may be stopped with no alarm.
    grace_period: float = 20  # After a start, a system sleep or a Redis outage.
    clear_after: float = 9
    flapping_clear_after: float = 130  # For feeds and the disk: two polls at the default interval.
    ping_interval: float = 60


class Change(NamedTuple):
    """A problem that needs an alarm, or an alarm whose problem has ended."""

    key: str
    is_problem: bool


class Sender(NamedTuple):
    host: str
    stream_channels: tuple[str, ...] = ()  # Those that get its alarms from the stream.


def open_alarms(trail: Sequence[Event]) -> OpenAlarms:
    return trail[-1].still_open if trail and isinstance(trail[-1], AlarmEvent) else {}


def changes(health: Health, alarms: OpenAlarms, host: str) -> set[Change]:
    """How health differs from the open alarms."""
    problems = {problem.key for problem in health.problems}
    ended = [key for key in alarms.keys() - problems if _can_clear(key, health, alarms[key], host)]
    return {Change(key, True) for key in problems if _needs_alarm(key, health, alarms)} | {
        Change(key, False) for key in ended
    }


def _needs_alarm(key: str, health: Health, alarms: OpenAlarms) -> bool:
    """Each dead letter may be a lost card, so one that is left open must not silence the next."""
    if not (alarm := alarms.get(key)):
        return True
    is_newer = key == "dead-letters" and health.dead_letters[-1].at > alarm.since
    return is_newer and health.at - alarm.since >= _REPEAT_AFTER


def _can_clear(key: str, health: Health, alarm: OpenAlarm, host: str) -> bool:
    workers = {worker.name: worker for worker in health.workers}
    kind, _, name = key.partition(":")
    if kind == "replica":  # If the other replicas have died too, nothing has recovered.
        return name not in workers or workers[name].is_running
    if kind in _PER_HOST_KINDS:  # Another host's watchdog clears its own, while it is running.
        return alarm.host == host or alarm.host not in workers["watchdog"].hosts
    return True


def required_duration(change: Change, health: Health, timing: Timing, poll_seconds: float) -> float:
    """How many seconds a change must last before it is announced."""
    kind, _, name = change.key.partition(":")
    if not change.is_problem:
        two_polls = min(timing.flapping_clear_after, 2 * poll_seconds)
        return max(timing.clear_after, two_polls if kind in ("feed", "disk") else 0)
    stopped = {each.name for each in health.workers if each.state in ("stopped", "missing")}
    return timing.restart_allowance if kind == "worker" and name in stopped else timing.raise_after


def grace_period(change: Change, timing: Timing, poll_seconds: float) -> float:
    """For how many seconds after a start this problem may just be left over from before it."""
    if not change.is_problem or change.key.startswith(_NO_GRACE_PERIOD):
        return 0
    return timing.grace_period + (poll_seconds if change.key == "feed:regime" else 0)


def announce(
    due: Iterable[Change],
    health: Health,
    alarms: OpenAlarms,
    sender: Sender,
    now: datetime,
) -> list[AlarmEvent]:
    """An event for each change that another replica has not announced already."""
    by_key, events = {problem.key: problem for problem in health.problems}, list[AlarmEvent]()
    for key, is_problem in sorted(due):
        if is_problem and _needs_alarm(key, health, alarms):
            events.append(raised(by_key[key], f"{key}/{now.isoformat()}", alarms, sender, now))
        elif not is_problem and key in alarms:
            events.append(cleared(key, alarms, sender, now))
        alarms = open_alarms(events) if events else alarms
    return events


def raised(
    problem: Problem, incident_id: str, alarms: OpenAlarms, sender: Sender, now: datetime
) -> AlarmRaised:
    alarm = OpenAlarm(title=problem.title, incident_id=incident_id, since=now, host=sender.host)
    return AlarmRaised(
        at=now,
        key=problem.key,
        title=problem.title,
        text=f"{problem.text}\n{problem.fix}",
        incident_id=incident_id,
        owed_to=sender.stream_channels,
        still_open={**alarms, problem.key: alarm},
    )


def cleared(key: str, alarms: OpenAlarms, sender: Sender, now: datetime) -> AlarmCleared:
    alarm = alarms[key]
    return AlarmCleared(
        at=now,
        key=key,
        title=_all_clear_title(key) or f"Resolved: {alarm.title}",
        text=f"The alarm was raised {show_span(max(now - alarm.since, timedelta()))} ago.",
        incident_id=alarm.incident_id,
        owed_to=sender.stream_channels,
        still_open={other: each for other, each in alarms.items() if other != key},
    )


def _all_clear_title(key: str) -> str | None:
    kind, _, name = key.partition(":")
    return {
        REDIS: "Redis is back",
        "worker": f"The {name} worker has recovered",
        "replica": f"No replica of the {name} worker is missing",
        "feed": f"The {name} feed is no longer stale",
        "source": f"The alert source {name} is no longer overdue",
        "model": f"The {name} models' outage is over",
        "dead-letters": "No dead letter is open",
        "archive": "Archiving works again",
        CHECK_FAILING.key: "The health check works again",
        "disk": "The disk has room again",
        "history": "The loss of history was acknowledged",
        "memory": "Redis has memory to spare again",
        "segments": "The archive can be read again",
    }.get(kind)
