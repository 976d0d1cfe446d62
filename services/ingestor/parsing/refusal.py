"""The exception for a refused alert, and helpers for its message."""

import re
from collections.abc import Sequence
from typing import Any

from shared.formats.text import one_line

PLACEHOLDER = re.compile(r"\{\{[^{}]{0,200}\}\}")


class Refusal(Exception):
    """The alert cannot be read without guessing. The message tells its sender why."""


class Incomplete(Refusal):
    """The alert lacks a ticker or a side. It may be a sentence that needs a `message` pattern."""


class IsExit(Refusal):
    """The alert is an exit. `pairs` and `strategy` are what a `message` pattern read from it."""

    def __init__(
        self, evidence: str, pairs: Sequence[tuple[str, Any]] = (), strategy: str | None = None
    ) -> None:
        super().__init__(f"this is an exit, not a trade idea: {evidence}")
        self.evidence, self.pairs, self.strategy = evidence, pairs, strategy


def quoted(value: object) -> str:
    return repr(one_line(str(value), 60))


def refuse_placeholder(name: str, value: object) -> None:
    if isinstance(value, str) and "{{" in value and (found := PLACEHOLDER.search(value)):
        raise Refusal(f"{name} holds the unfilled placeholder {quoted(found[0])}")
