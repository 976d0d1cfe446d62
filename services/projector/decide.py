"""Renders events into log lines, and into amendments to lines already written."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
import orjson

from services.projector.log_lines import (
    Line,
    audit_line,
    call_line,
    outcome_line,
    recommendation_line,
    verdict_line,
)
from shared.events.base import Event
from shared.events.decisions import CardExpired, DecisionMade, DecisionRefused
from shared.events.model_calls import CallFinished
from shared.events.outcomes import SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import Verdict
from shared.events.whales import WhaleExpired

GATEKEEPER_LOG = "gatekeeper_log.jsonl"
COMMITTEE_LOG = "committee_log.jsonl"
DECISION_LOG = "decision_log.jsonl"
CALL_LOG = "agent_calls.jsonl"
OUTCOME_LOG = "outcome_log.jsonl"
# For each log, the events that add a line to it and the function that builds the line.
_SOURCES: dict[str, tuple[tuple[type[Event], ...], Callable[[Any], Line]]] = {
    GATEKEEPER_LOG: ((Verdict, WhaleExpired), verdict_line),
    COMMITTEE_LOG: ((RecommendationMade,), recommendation_line),
    DECISION_LOG: ((DecisionMade, DecisionRefused, CardExpired), audit_line),
    CALL_LOG: ((CallFinished,), call_line),
    OUTCOME_LOG: ((SignalGraded,), outcome_line),
}
LOGS = tuple(_SOURCES)
STREAMS = frozenset(kind.stream for kinds, _ in _SOURCES.values() for kind in kinds)


class LogChunk(NamedTuple):
    """Consecutive lines of one log and one month."""

    log: str
    month: str  # As `2026-03`.
    lines: bytes


class Amendment(NamedTuple):
    """A new value for the lines of the committee log that were written by a certain time."""

    at: datetime
    key: str
    value: str


# Keyed by a line's prefix, or by a signal's id for all of its lines.
Amendments = dict[bytes, Amendment]

_AMENDABLE = re.compile(rb'"nick_decision":(null|"\w+"),"outcome":(null|"\w+")')


def render_chunks(events: Sequence[Event]) -> Iterator[LogChunk]:
    """Yield the lines that these events add to each log, split wherever the month changes."""
    for log, (kinds, build) in _SOURCES.items():
        lines = (build(event) for event in events if isinstance(event, kinds))
        runs = groupby(lines, lambda line: month_of(line["timestamp"]))
        for month, run in runs:
            yield LogChunk(log, month, b"".join(map(_encode, run)))


def whole_logs(events: Sequence[Event]) -> dict[str, bytes]:
    """Each log of a finished history, with its amendments made."""
    changes, logs = amendments(events), {}
    types = set(map(type, events))
    for log, (kinds, build) in _SOURCES.items():
        wanted = {each for each in types if issubclass(each, kinds)}
        lines = (build(event) for event in events if type(event) in wanted)
        if log == COMMITTEE_LOG:
            lines = (_with_changes(line, changes) for line in lines)
        text = logs[log] = bytearray()
        for line in lines:  # One at a time, since orjson's bytes each hold a big buffer.
            text += _encode(line)
    return {log: bytes(text) for log, text in logs.items()}


def first_month_amended(changes: Amendments) -> str:
    """Return the earliest month to amend. A grade does not date its cards, so it may be any."""
    if any(change.key == "outcome" for change in changes.values()):
        return "0000-00"
    return month_of(min(change.at for change in changes.values()))


def month_of(at: datetime) -> str:
    utc = at.astimezone(UTC)
    return f"{utc.year:04}-{utc.month:02}"


def amendments(events: Iterable[Event]) -> Amendments:
    """What these events change in lines that are already in the committee log."""
    found: Amendments = {}
    for event in events:
        if isinstance(event, DecisionMade | CardExpired):
            decision = event.request.decision if isinstance(event, DecisionMade) else "EXPIRED"
            prefix = _prefix(event.card.made_at, event.subject)
            found[prefix] = Amendment(event.card.made_at, "nick_decision", decision)
        elif isinstance(event, SignalGraded):
            signal_id = msgspec.json.encode(event.subject)  # orjson's bytes each hold a big buffer.
            found[signal_id] = Amendment(event.at, "outcome", event.grade.result)
    return found


def amended(line: bytes, changes: Amendments) -> bytes:
    if not any(found := _changes_for(line.partition(b',"ticker":')[0], changes)):
        return line
    values = orjson.loads(line)
    return _encode(_amend(values, datetime.fromisoformat(values["timestamp"]), *found))


def holds_line(new: bytes, old: bytes) -> bool:
    """Whether a line says all that an old one did. It may have been amended, or gained keys."""
    new, old = (_AMENDABLE.sub(b'"outcome":null', line) for line in (new, old))
    try:
        return new.startswith(old) or _holds(orjson.loads(new), orjson.loads(old))
    except orjson.JSONDecodeError:
        return False


def _holds(new: object, old: object) -> bool:
    if isinstance(new, dict) and isinstance(old, dict):
        return all(key in new and _holds(new[key], value) for key, value in old.items())
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and all(map(_holds, new, old))
    return new == old


def _prefix(made_at: datetime, signal_id: str) -> bytes:
    return _encode({"timestamp": made_at, "signal_id": signal_id}).removesuffix(b"}\n")


def _changes_for(prefix: bytes, changes: Amendments) -> tuple[Amendment | None, Amendment | None]:
    return changes.get(prefix), changes.get(prefix.partition(b',"signal_id":')[2])


def _with_changes(line: Line, changes: Amendments) -> Line:
    at = line["timestamp"]
    return _amend(line, at, *_changes_for(_prefix(at, line["signal_id"]), changes))


def _amend(line: Line, at: datetime, decision: Amendment | None, grade: Amendment | None) -> Line:
    if decision:
        line[decision.key] = decision.value
    # A card made after the grade was not graded, and a rebuild must not say that it was.
    if grade and at <= grade.at:
        line[grade.key] = grade.value
    return line


def _encode(line: Line) -> bytes:
    options = orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(line, default=msgspec.to_builtins, option=options)
