"""Keeps log lines whose events were lost, when the logs are rebuilt."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

import orjson

from services.projector.decide import LogChunk, month_of

_IDENTITY = ("timestamp", "signal_id", "call_id", "decision", "revision")
_AMENDED = ("nick_decision", "outcome")
_FINAL = (
    ("nick_decision", "TAKE"),
    ("nick_decision", "PASS"),
)  # An old TAKE or PASS wins over a rebuilt value, which may say expired.


class _Line(NamedTuple):
    at: datetime
    identity: str
    values: dict[str, Any]
    text: bytes


def merged(log: str, old: Iterable[bytes], new: Iterable[bytes]) -> Iterator[LogChunk]:
    """Merge the new lines, by time, with the old ones that are not among them."""
    old_lines = list(_read(old))
    amended = {line.identity: line.values for line in old_lines if "nick_decision" in line.values}
    given = [_with_amendments(line, amended.get(line.identity, {})) for line in _read(new)]
    counts, kept = Counter(line.identity for line in given), []
    for line in old_lines:
        counts[line.identity] -= 1
        if counts[line.identity] < 0:
            kept.append(line)
    lines = heapq.merge(kept, given, key=lambda line: line.at)
    for month, run in groupby(lines, lambda line: month_of(line.at)):
        yield LogChunk(log, month, b"".join(line.text for line in run))


def _read(lines: Iterable[bytes]) -> Iterator[_Line]:
    """Skip lines that we did not write. They survive in the file's `.bak` copy."""
    for text in lines:
        try:
            values = orjson.loads(text)
            at = datetime.fromisoformat(values["timestamp"])
        except (ValueError, TypeError, KeyError):
            continue
        if at.tzinfo and text.endswith(b"\n"):
            identity = repr([values.get(key) for key in _IDENTITY])
            yield _Line(at, identity, {k: values[k] for k in _AMENDED if k in values}, text)


def _with_amendments(line: _Line, old: dict[str, Any]) -> _Line:
    """A card's line keeps its decision and its grade, even if their events are gone."""
    lost = {
        key: value
        for key, value in old.items()
        if value and (line.values.get(key) is None or (key, value) in _FINAL)
    }
    if not lost:
        return line
    text = orjson.dumps(orjson.loads(line.text) | lost, option=orjson.OPT_APPEND_NEWLINE)
    return line._replace(text=text)
