"""Splits a user's file into alert bodies: a single body, JSON Lines or a JSON array."""

import re
from itertools import groupby
from typing import NamedTuple

from services.ingestor.parsing.body import JSON_START
from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.loose_json import STRAIGHT_QUOTES
from services.ingestor.parsing.plain_text import read_plain_text
from services.ingestor.parsing.sentences import NO_PATTERNS, Patterns
from services.ingestor.parsing.symbols import TICKER_KEYS

_STRUCTURE = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{},]')
_FLAT_OBJECT = re.compile(r'\{(?:[\w :,.+-]*+"[ !#-\[\]-~]*+")*+[\w :,.+-]*+\}')
_COMMENT = re.compile(r"^[ \t]*+(```\w*[ \t]*|//.*|# .*)$", re.MULTILINE)  # Fences and comments.
_DEPTH = {"{": 1, "[": 1, "}": -1, "]": -1}


class Body(NamedTuple):
    line: int
    text: str


def split_bodies(text: str, patterns: Patterns = NO_PATTERNS) -> list[Body]:
    """Return each body with its first line's number. An empty file gives one empty body."""
    text = _COMMENT.sub("", text.removeprefix("\ufeff"))
    lines = [Body(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        return [Body(1, "")]
    if elements := _array_elements(text):
        return elements
    if sentences := _sentences(text, lines, patterns):
        return sentences
    if any(_opens_json(line.text) for line in lines):
        return _json_values(lines)
    if all(Fields(read_plain_text(line.text)).stated(TICKER_KEYS) for line in lines):
        return lines
    return [Body(lines[0].line, text.strip())]


def _sentences(text: str, lines: list[Body], patterns: Patterns) -> list[Body]:
    """Split by line, by paragraph or not at all: whichever gives the most matched sentences."""
    if any(line.text.lstrip().startswith("{") for line in lines):
        return []
    runs = groupby(enumerate(lines), key=lambda each: each[1].line - each[0])
    paragraphs = [_joined([line for _, line in run]) for _, run in runs]
    splits = ([Body(lines[0].line, text.strip())], paragraphs, lines)
    counts = [sum(patterns.matches(body.text) for body in bodies) for bodies in splits]
    return splits[counts.index(max(counts))] if any(counts) else []


def _joined(lines: list[Body]) -> Body:
    return Body(lines[0].line, "\n".join(line.text for line in lines).strip().removesuffix(","))


def _array_elements(text: str) -> list[Body]:
    """Return no elements unless the whole file is one array."""
    if not (text.lstrip().startswith("[") and text.rstrip().endswith("]")):
        return []
    elements, depth, start, line = [], 0, 0, 1
    for token in _STRUCTURE.finditer(text):
        if depth == 0 and start:
            return []
        before, depth = depth, depth + _DEPTH.get(token[0], 0)
        if before == 0 or depth == 0 or (depth == 1 and token[0] == ","):
            element = text[start : token.start()]
            if element.strip():
                blank_lines = element.removesuffix(element.lstrip()).count("\n")
                elements.append(Body(line + blank_lines, element.strip()))
            start, line = token.end(), line + element.count("\n")
    return elements if depth == 0 else []


def _json_values(lines: list[Body]) -> list[Body]:
    """A value runs until its brackets close, or, if it was cut off, until the next one opens."""
    groups: list[list[Body]] = []
    depth = 0
    for line in lines:
        if depth <= 0 or _starts_new_value(line.text, groups[-1]):
            groups.append([])
            depth = 0
        groups[-1].append(line)
        if not _FLAT_OBJECT.fullmatch(line.text):  # Most lines, which leave the depth as it is.
            tokens = _STRUCTURE.findall(line.text.translate(STRAIGHT_QUOTES))
            depth += sum(_DEPTH.get(token, 0) for token in tokens)
    return list(map(_joined, groups))


def _starts_new_value(line: str, group: list[Body]) -> bool:
    """Whether the line opens a value that cannot be a part of the one before."""
    expected = group[0].text.strip() in ("{", "[") and group[-1].text.rstrip()[-1] in "[,:"
    return _opens_json(line) and _indent(line) <= _indent(group[0].text) and not expected


def _opens_json(line: str) -> bool:
    start = line.lstrip()
    return bool(JSON_START.match(start)) and not re.match(r'"(?!\{)', start)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
