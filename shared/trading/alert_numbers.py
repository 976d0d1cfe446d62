"""The numbers that an alert carries beside its prices, such as its own RSI or ADX."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from shared.events.alerts import Signal
from shared.formats.numbers import show_number
from shared.formats.text import snake_case

MAX_NUMBERS = 8
_MAX_SIZE = 1e12

_NAME = re.compile(r"[a-z][a-z0-9_]{0,23}")
_SIGN = re.compile(r"\A[+-]|[+-]\Z")  # `+DI` and `-DI` are two measures.
_SIGN_NAMES = {"+": " plus ", "-": " minus "}
_NUMBER = re.compile(r"[+-]?[0-9]{1,12}(?:\.[0-9]{1,20})?%?")
# Written in digits, but no measure of the market.
NOT_A_MEASURE = re.compile(
    r"(?:^|_)(?:id|ts|time|timenow|timestamp|date|version|bar_index|account|user|chat|channel"
    r"|license|pin|code|token|key|secret|auth|pass|password|passphrase)(?:_|$)"
)
_COMMON = re.compile(r"rsi|adx")  # Never crowded out by other fields.


class AlertNumber(NamedTuple):
    field: str  # The key in the signal's `metadata` that holds it.
    name: str
    value: float
    is_percent: bool

    @property
    def text(self) -> str:
        return show_number(self.value) + ("%" if self.is_percent else "")


def alert_numbers(signal: Signal) -> dict[str, float]:
    """By name, in lower case. These are the sender's claims, and nothing has checked them."""
    return {each.name: each.value for each in find_numbers(signal)}


def find_numbers(signal: Signal) -> list[AlertNumber]:
    """Numbers and quoted numbers with short, plain names, at the top level or one below it."""
    found: dict[str, AlertNumber] = {}
    for field, key, value in _fields(signal.metadata):
        name = snake_case(_SIGN.sub(lambda sign: _SIGN_NAMES[sign[0]], key))
        written = value.strip() if isinstance(value, str) else ""
        is_number = type(value) in (int, float) or _NUMBER.fullmatch(written)
        if is_number and _NAME.fullmatch(name) and not NOT_A_MEASURE.search(name):
            number = float(written.rstrip("%")) if written else value
            if abs(number) < _MAX_SIZE:  # Also false for NaN.
                is_percent = written.endswith("%") or bool(re.search("pct|percent", name))
                found.setdefault(name, AlertNumber(field, name, round(number, 8), is_percent))
    ranked = sorted(found.values(), key=lambda each: not _COMMON.match(each.name))
    return ranked[:MAX_NUMBERS]


def _fields(metadata: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    yield from ((key, key, value) for key, value in metadata.items())
    for field, value in metadata.items():
        if isinstance(value, dict):
            yield from ((field, key, inner) for key, inner in value.items())
