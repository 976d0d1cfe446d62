"""The one renderer: to which log and month each event adds a line, and which lines it amends."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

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
from shared.events.verdicts import (
    Verdict,
)
from shared.events.whales import WhaleExpired

GATEKEEPER_LOG = "gatekeeper_log.jsonl"
COMMITTEE_LOG = "committee_log.jsonl"
DECISION_LOG = "decision_log.jsonl"
CALL_LOG = "agent_calls.jsonl"
OUTCOME_LOG = "outcome_log.jsonl"
LOGS = (GATEKEEPER_LOG, COMMITTEE_LOG, DECISION_LOG, CALL_LOG, OUTCOME_LOG)
# Those of the events that give or change a line. No other need be read.
STREAMS = frozenset(
    kind.stream
    for kind in (
        Verdict,
        WhaleExpired,
        RecommendationMade,
        DecisionMade,
        DecisionRefused,
        CardExpired,
        CallFinished,
        SignalGraded,
    )
)


class Run(NamedTuple):
    """Lines that follow each other in one log, and are of one month."""

    log: str
    month: str  # As `2026-03`. Empty for a log that is kept whole.
    lines: bytes


class Amendment(NamedTuple):
    """A new value for the lines of the committee log that were written by a certain time."""

    at: datetime
    key: str
    value: str


# By the bytes with which one line begins, or by the signal's id for all of its lines.
Amendments = dict[bytes, Amendment]

_AMENDABLE = re.compile(rb'"nick_decision":(null|"\w+"),"outcome":(null|"\w+")')


def render(events: Iterable[Event]) -> dict[str, bytes]:
    """What these events add to each log."""
    return {log: b"".join(map(_encode, lines)) for log, lines in _lines(events).items()}


def runs(events: Iterable[Event], *, monthly: bool = True) -> list[Run]:
    """The same, cut wherever the month changes."""
    if not monthly:
        return [Run(log, "", lines) for log, lines in render(events).items()]
    return [
        Run(log, month, b"".join(map(_encode, run)))
        for log, lines in _lines(events).items()
        for month, run in groupby(lines, lambda line: month_of(line["timestamp"]))
    ]


def first_month_amended(changes: Amendments) -> str:
    """No earlier month is touched. A grade does not say when its cards were made, so any may be."""
    if any(change.key == "outcome" for change in changes.values()):
        return ""
    return month_of(min(change.at for change in changes.values()))


def month_of(at: datetime) -> str:
    utc = at.astimezone(UTC)
    return f"{utc.year:04}-{utc.month:02}"


def _lines(events: Iterable[Event]) -> dict[str, list[Line]]:
    lines: dict[str, list[Line]] = {log: [] for log in LOGS}
    for event in events:
        if isinstance(event, Verdict | WhaleExpired):
            lines[GATEKEEPER_LOG].append(verdict_line(event))
        elif isinstance(event, RecommendationMade):
            lines[COMMITTEE_LOG].append(recommendation_line(event))
        elif isinstance(event, DecisionMade | DecisionRefused | CardExpired):
            lines[DECISION_LOG].append(audit_line(event))
        elif isinstance(event, CallFinished):
            lines[CALL_LOG].append(call_line(event))
        elif isinstance(event, SignalGraded):
            lines[OUTCOME_LOG].append(outcome_line(event))
    return lines


def amendments(events: Iterable[Event]) -> Amendments:
    """What these events change in lines that are already in the committee log."""
    found: Amendments = {}
    for event in events:
        if isinstance(event, DecisionMade | CardExpired):
            start = _encode({"timestamp": event.card.made_at, "signal_id": event.subject})
            decision = event.request.decision if isinstance(event, DecisionMade) else "EXPIRED"
            found[start.removesuffix(b"}\n")] = Amendment(
                event.card.made_at, "nick_decision", decision
            )
        elif isinstance(event, SignalGraded):
            signal_id = msgspec.json.encode(event.subject)  # orjson's bytes each hold a big buffer.
            found[signal_id] = Amendment(event.at, "outcome", event.grade.result)
    return found


def amended(line: bytes, changes: Amendments) -> bytes:
    start = line.partition(b',"ticker":')[0]
    decision, grade = changes.get(start), changes.get(start.partition(b',"signal_id":')[2])
    if not (decision or grade):
        return line
    values = orjson.loads(line) | ({decision.key: decision.value} if decision else {})
    # A card made after the grade was not graded, and a rebuild must not say that it was.
    if grade and datetime.fromisoformat(values["timestamp"]) <= grade.at:
        values[grade.key] = grade.value
    return _encode(values)


def unamended(line: bytes) -> bytes:
    """A line without the parts that later events may change, and open to more keys."""
    return _AMENDABLE.sub(b"", line).removesuffix(b"}\n")


def _encode(line: Line) -> bytes:
    options = orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(line, default=msgspec.to_builtins, option=options)
