"""The exception for a refused alert, and helpers for its message."""

import re

from shared.formats.text import one_line

PLACEHOLDER = re.compile(r"\{\{[^{}]{0,200}\}\}")


class Refusal(Exception):
    """The alert cannot be read without guessing. The message tells its sender why."""


class Incomplete(Refusal):
    """The alert lacks a ticker or a side. It may be a sentence that needs a `message` pattern."""


def exit_refusal(evidence: str) -> Refusal:
    return Refusal(f"this is an exit, not a trade idea: {evidence}")


def quoted(value: object) -> str:
    return repr(one_line(str(value), 60))


def refuse_placeholder(name: str, value: object) -> None:
    if isinstance(value, str) and "{{" in value and (found := PLACEHOLDER.search(value)):
        raise Refusal(f"{name} holds the unfilled placeholder {quoted(found[0])}")
