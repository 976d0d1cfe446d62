"""When a trouble deserves its alarm, and an alarm its all-clear."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from shared.events.alarms import AlarmCleared, AlarmEvent, AlarmRaised, OpenAlarm
from shared.events.base import Event
from shared.formats.numbers import show_span
from shared.views.health import Health
from shared.views.problems import REDIS, Problem

Open = Mapping[str, OpenAlarm]

# Two troubles that no single look at health can show.
RESTARTED = Problem(
    REDIS,
    "Redis stopped, and was started again",
    "A webhook that came meanwhile was refused.",
    "See whether an alert fired just now, and whether the machine is short of memory or disk.",
)
BLIND = Problem(
    "health-check",
    "The health check keeps failing",
    "No other trouble can be seen meanwhile.",
    "Read the watchdog's log.",
)


_OF_ONE_MACHINE = ("disk", "segments", "setting")
_NEVER_LEFT_OVER = ("dead-letters", "disk", "history:", "memory", "segments")


class Patience(NamedTuple):
    """In seconds."""

    look: float = 5
    confirm: float = 4  # So it takes two looks to believe anything.
    restart: float = 18  # How long a worker may be stopped, or Redis away, unremarked.
    settle: float = 20  # For all to find their feet after a start, a sleep or Redis's return.
    clear: float = 9
    steady: float = 130  # A feed must outlast two rounds at the usual pace to be well again.
    ping: float = 60


class Change(NamedTuple):
    """Something that is so, and that the trader has not been told."""

    key: str
    is_bad: bool


class Voice(NamedTuple):
    """Who is speaking, and which channels are left to hear it from the stream."""

    host: str
    owed_to: tuple[str, ...] = ()


def open_alarms(trail: Sequence[Event]) -> Open:
    return trail[-1].still_open if trail and isinstance(trail[-1], AlarmEvent) else {}


def changes(health: Health, told: Open, host: str) -> set[Change]:
    """Where health differs from what was last said."""
    wrong = {trouble.key for trouble in health.troubles}
    over = [key for key in told if key not in wrong and _can_tell(key, health, told[key], host)]
    return {Change(key, True) for key in wrong - set(told)} | {Change(key, False) for key in over}


def _can_tell(key: str, health: Health, alarm: OpenAlarm, host: str) -> bool:
    workers = {worker.name: worker for worker in health.workers}
    kind, _, name = key.partition(":")
    if kind == "replica":  # That its fellows have died too is no recovery.
        return name not in workers or workers[name].is_running
    if kind in _OF_ONE_MACHINE:  # Another machine's is for its own watchdog, while it has one.
        return alarm.host == host or alarm.host not in workers["watchdog"].hosts
    return True


def wait_for(change: Change, health: Health, patience: Patience, poll_seconds: float) -> float:
    """How long a change must last to be told."""
    kind, _, name = change.key.partition(":")
    if not change.is_bad:
        steady = min(patience.steady, 2 * poll_seconds)
        return max(patience.clear, steady if kind in ("feed", "disk") else 0)
    stopped = {each.name for each in health.workers if each.state in ("stopped", "missing")}
    return patience.restart if kind == "worker" and name in stopped else patience.confirm


def settling_for(change: Change, patience: Patience, poll_seconds: float) -> float:
    """How long after a fresh start this change may be a leftover from before it."""
    if not change.is_bad or change.key.startswith(_NEVER_LEFT_OVER):
        return 0
    return patience.settle + (poll_seconds if change.key == "feed:regime" else 0)


def announce(
    due: Iterable[Change], troubles: Iterable[Problem], told: Open, voice: Voice, now: datetime
) -> list[AlarmEvent]:
    """An event for each change that a replica has not announced meanwhile."""
    by_key, events = {trouble.key: trouble for trouble in troubles}, list[AlarmEvent]()
    for key, is_bad in sorted(due):
        if is_bad and key not in told:
            events.append(raised(by_key[key], f"{key}/{now.isoformat()}", told, voice, now))
        elif not is_bad and key in told:
            events.append(cleared(key, told, voice, now))
        told = open_alarms(events) if events else told
    return events


def raised(trouble: Problem, spell: str, told: Open, voice: Voice, now: datetime) -> AlarmRaised:
    alarm = OpenAlarm(title=trouble.title, spell=spell, since=now, host=voice.host)
    return AlarmRaised(
        at=now,
        key=trouble.key,
        title=trouble.title,
        text=f"{trouble.text}\n{trouble.mend}",
        spell=spell,
        owed_to=voice.owed_to,
        still_open={**told, trouble.key: alarm},
    )


def cleared(key: str, told: Open, voice: Voice, now: datetime) -> AlarmCleared:
    alarm = told[key]
    return AlarmCleared(
        at=now,
        key=key,
        title=_all_clear(key) or f"No longer so: {alarm.title}",
        text=f"The alarm was raised {show_span(max(now - alarm.since, timedelta()))} ago.",
        spell=alarm.spell,
        owed_to=voice.owed_to,
        still_open={other: each for other, each in told.items() if other != key},
    )


def _all_clear(key: str) -> str | None:
    kind, _, name = key.partition(":")
    return {
        REDIS: "Redis is back",
        "worker": f"The {name} worker is no longer in trouble",
        "replica": f"No replica of the {name} worker is awaited",
        "feed": f"The {name} feed is no longer stale",
        "source": f"The alert source {name} is no longer missed",
        "model": f"The {name} models' outage is over",
        "dead-letters": "No dead letter is open",
        "archive": "Archiving works again",
        BLIND.key: "The health check works again",
        "disk": "The disk has room again",
        "history": "The loss of history was acknowledged",
        "memory": "Redis has memory to spare again",
        "segments": "The archive can be read again",
    }.get(kind)
