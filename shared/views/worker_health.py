"""Each worker's state, judged from its heartbeats and its backlogs."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import msgspec

from shared.config.workers import WORKERS, groups_of_worker
from shared.events.health_records import HealthData, Heartbeat
from shared.formats.numbers import show_span

# The MCP server. Its client starts and stops it, so only a killed one is reported, and briefly.
MCP_GROUP = "lens"
_MCP_REPORTED_FOR = timedelta(minutes=10)
_FORGET_AFTER = timedelta(days=1)

State = Literal["ok", "behind", "stuck", "dead", "stopped", "missing", "unused"]


class Limits(NamedTuple):
    """In seconds, except for `backlog_entries`."""

    silence: float = 20  # Three heartbeats missed.
    stall: float = 35  # Longer than a takeover, or all of an entry's retries.
    extra_stall: Mapping[str, float] = {}  # By group, for those whose work is slow.
    backlog_entries: int = 100
    longest_wait: float = 600


class WorkerHealth(msgspec.Struct, frozen=True):
    name: str
    state: State
    replicas: int = 0
    lost_replicas: int = 0  # Killed while others ran on, and not replaced.
    heartbeat_age_seconds: float | None = None
    hosts: tuple[str, ...] = ()
    note: str | None = None

    @property
    def is_running(self) -> bool:
        return self.replicas > 0


def worker_health(name: str, data: HealthData, limits: Limits, now: datetime) -> WorkerHealth:
    beats = _heartbeats_of(name, data)
    age = round(max(0, min(_age(beat.at, now) for beat in beats)), 1) if beats else None
    if live := _live(beats, limits.silence, now):
        state, note = _progress(name, data, limits, now)
        # Replicas that die together go silent up to a heartbeat apart: report one problem.
        lost = _lost(beats, _live(beats, 1.5 * limits.silence, now), now)
        hosts = tuple(sorted({beat.host for beat in live}))
        return WorkerHealth(name, state, len(live), lost, age, hosts, note)
    if age is not None:
        note = f"its last heartbeat was {_span(age)} ago"
        return WorkerHealth(name, "dead", heartbeat_age_seconds=age, note=note)
    if name in data.roster:
        return WorkerHealth(name, "stopped", note="it was stopped, and not started again")
    spec = WORKERS[name]
    if spec.is_critical and spec.input_stream in data.used_streams:
        return WorkerHealth(name, "missing", note="it has never started, and work is waiting")
    if spec.split_from and _live(_heartbeats_of(spec.split_from, data), limits.silence, now):
        return WorkerHealth(name, "missing", note=f"it has never started, so nothing {spec.job}")
    return WorkerHealth(name, "unused")


def mcp_health(data: HealthData, limits: Limits, now: datetime) -> list[WorkerHealth]:
    """Empty unless an MCP server is running or was recently killed."""
    beats = _heartbeats_of(MCP_GROUP, data)
    live = _live(beats, limits.silence, now)
    killed = [b for b in beats if b not in live and not _is_forgotten(b, beats, now)]
    if not (shown := killed or live):
        return []
    age = round(max(0, min(_age(beat.at, now) for beat in shown)), 1)
    note = f"its last heartbeat was {_span(age)} ago" if killed else None
    hosts = tuple(sorted({beat.host for beat in live}))
    return [WorkerHealth(MCP_GROUP, "dead" if killed else "ok", len(live), 0, age, hosts, note)]


def _is_forgotten(beat: Heartbeat, beats: Sequence[Heartbeat], now: datetime) -> bool:
    is_replaced = any((other.started or other.at) > beat.at for other in beats)
    return is_replaced or now - beat.at > _MCP_REPORTED_FOR


def replaced_replicas(data: HealthData, limits: Limits, now: datetime) -> list[str]:
    """The names of killed replicas that have since been replaced."""
    names = []
    for name, beat in data.beats.items():
        if _age(beat.at, now) > 1.5 * limits.silence:
            beats = _heartbeats_of(beat.group, data)
            live = _live(beats, limits.silence, now)
            if beat.group == MCP_GROUP:
                if _is_forgotten(beat, beats, now):
                    names.append(name)
            elif live and not _lost(beats, live, now):
                names.append(name)
    return names


def _lost(beats: Sequence[Heartbeat], live: Sequence[Heartbeat], now: datetime) -> int:
    """How many fewer replicas run now than at the last heartbeat of a dead one."""

    def running_at(moment: datetime) -> int:
        return sum((b.started or b.at) <= moment and (b in live or moment <= b.at) for b in beats)

    ends = [beat.at for beat in beats if beat not in live and now - beat.at < _FORGET_AFTER]
    return max(0, max(map(running_at, ends), default=0) - len(live))


def _progress(
    name: str, data: HealthData, limits: Limits, now: datetime
) -> tuple[State, str | None]:
    found: tuple[State, str | None] = ("ok", None)
    for backlog in data.backlogs:
        age = backlog.oldest_age_seconds or 0
        allowed = limits.stall + limits.extra_stall.get(backlog.group, 0)
        if age <= allowed or backlog.group not in groups_of_worker(name):
            continue
        # A group with no heartbeat, in a worker that has one, is switched off.
        if not (live := _live(_heartbeats_of(backlog.group, data), limits.silence, now)):
            continue
        idle = min(_age(beat.moved or beat.at, now) for beat in live)
        busy = max(_age(beat.busy_since or now, now) for beat in live)
        waiting = f"{backlog.group} has {backlog.waiting:,} waiting on {backlog.stream}"
        note = f"{waiting}, the oldest for {_span(age)}"
        if max(idle, busy) > allowed:
            causes = [f": {beat.cause}" for beat in live if beat.cause]
            return "stuck", note + "".join(causes[:1])
        if backlog.waiting >= limits.backlog_entries or age > allowed + limits.longest_wait:
            found = "behind", note
    return found


def _heartbeats_of(group: str, data: HealthData) -> list[Heartbeat]:
    return [beat for beat in data.beats.values() if beat.group == group]


def _live(beats: Sequence[Heartbeat], silence: float, now: datetime) -> list[Heartbeat]:
    return [beat for beat in beats if _age(beat.at, now) <= silence]


def _age(at: datetime, now: datetime) -> float:
    return (now - at).total_seconds()


def _span(seconds: float) -> str:
    return show_span(timedelta(seconds=seconds))
