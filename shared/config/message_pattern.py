"""The syntax of a strategy's `message`: fixed text with placeholders such as `{ticker}`."""

import difflib
import re
from functools import lru_cache
from typing import Literal, NamedTuple

from shared.formats.text import one_line

MAX_PATTERN_CHARS = 500
MAX_PLACEHOLDERS = 30
MAX_PATTERNS = 200  # Of all strategies together.
SKIP = "_"

Kind = Literal["fixed", "skip", "side", "symbol", "number", "text"]

_PRICES = ("price", "close", "entry", "entry_price", "stop", "stop_loss", "sl", "take_profit")
_TARGETS = tuple(name + rank for name in ("target", "target_", "tp") for rank in "12345")
_TIMEFRAMES = ("timeframe", "interval", "tf")
# Each is read as the JSON field of the same name is. Any other name is the alert's own figure.
FIELDS: dict[str, Kind] = {
    **dict.fromkeys(("direction", "side", "action"), "side"),
    **dict.fromkeys(("ticker", "symbol", "exchange"), "symbol"),
    **dict.fromkeys((*_PRICES, "target", "tp", *_TARGETS, "score", "confidence"), "number"),
    **dict.fromkeys((*_TIMEFRAMES, "targets", "time", "timenow", "timestamp"), "text"),
    **dict.fromkeys(("market_position", "prev_position", "id", "signal_id"), "text"),
}
# A number, a word or any other single character. Spaces and emoji modifiers only separate them.
TOKEN = re.compile(r"[0-9]+(?:\.[0-9]+)?|[^\W\d_]+|[^\s\ufeff\u200b-\u200d\u2060\ufe0e\ufe0f]")

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_NAME = re.compile(r"[a-z][a-z0-9_]{0,29}|_")
_SET_BY_THE_TABLE = ("strategy", "strategy_name", "alert_type", "type", "signal", "signal_type")
_SECRET = re.compile(r"(secret|pass(word|phrase)|token|api.?key)\s*[:=]|\{\w*secret\}", re.I)
_PRICE_UNIT = re.compile(r"\s*(%|(pct|percent|pips?|ticks?|points?|pts?)\b(?!\s*[:={]))", re.I)
_TIME_UNIT = re.compile(r"[ -]?([hdws]|hrs?|hours?|days?|weeks?|sec|seconds?|months?)\b", re.I)


class Part(NamedTuple):
    kind: Kind
    text: str  # One token of the fixed text, or a placeholder's name.
    after_space: bool


class Pattern(NamedTuple):
    parts: tuple[Part, ...]
    constants: tuple[tuple[str, str], ...]  # From `{timeframe=15}`, which matches no text.
    keyword: str  # Its longest fixed token, in lower case. A text without it cannot match.


@lru_cache(maxsize=2 * MAX_PATTERNS)
def compile_pattern(text: str, sides: tuple[str, ...] = ()) -> Pattern:
    """`sides` are the strategy's: a single one is the side of a sentence that names none.

    Raises ValueError with the cause.
    """
    _check_text(text)
    parts: list[Part] = []
    constants: dict[str, str] = {}
    pieces = _PLACEHOLDER.split(text)  # Fixed text and placeholders in turn.
    parts += _fixed_parts(pieces[0])
    for before, inside, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        name, is_constant, value = (each.strip() for each in inside.partition("="))
        _check_name(name := name.lower())
        if name != SKIP and (name in constants or name in _names(parts)):
            raise ValueError(f"{{{name}}} appears twice: write {{_}} for one of them")
        if is_constant:
            constants[name] = _check_constant(name, value)
        else:
            if parts and parts[-1].kind != "fixed" and not before:
                raise ValueError(f"nothing separates {{{parts[-1].text}}} from {{{name}}}")
            _check_unit(name, after)
            kind = "skip" if name == SKIP else FIELDS.get(name, "text")
            parts.append(Part(kind, name, before[-1:].isspace()))
        parts += _fixed_parts(after)
    if not (fixed := [part.text.casefold() for part in parts if part.kind == "fixed"]):
        raise ValueError("it has only placeholders: keep some of the sentence's fixed text")
    if all(FIELDS.get(name) != "side" for name in (*_names(parts), *constants)):
        if len(set(sides)) != 1:
            raise ValueError(
                "it gives no side: put {direction} where the sentence has one, "
                "or add {direction=long} or {direction=short}"
            )
        constants["direction"] = sides[0]
    return Pattern(tuple(parts), tuple(constants.items()), max(fixed, key=len))


def _fixed_parts(text: str) -> list[Part]:
    return [
        Part("fixed", token[0], text[: token.start()][-1:].isspace())
        for token in TOKEN.finditer(text)
    ]


def _names(parts: list[Part]) -> list[str]:
    return [part.text for part in parts if part.kind != "fixed"]


def _check_text(text: str) -> None:
    if not text.strip():
        raise ValueError("it is empty")
    if len(text) > MAX_PATTERN_CHARS:
        raise ValueError(f"it is over the limit of {MAX_PATTERN_CHARS} characters")
    if "{{" in text:
        raise ValueError("placeholders take single braces, such as {ticker}")
    fixed, count = _PLACEHOLDER.subn(lambda found: " " * len(found[0]), text)
    if brace := re.search("[{}]", fixed):
        raise ValueError(f"the {brace[0]} at character {brace.start() + 1} has no matching brace")
    if count > MAX_PLACEHOLDERS:
        raise ValueError(f"it is over the limit of {MAX_PLACEHOLDERS} placeholders")
    if _SECRET.search(text):
        raise ValueError("leave the secret out: it is removed from a sentence before matching")


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{{{one_line(name, 40)}}} is not a placeholder: "
            "write a name of up to 30 letters, digits and _, or {_} to skip text"
        )
    if name in _SET_BY_THE_TABLE:
        raise ValueError(f"{{{name}}} would rename the strategy: write {{direction}} or {{_}}")
    if name not in FIELDS and (meant := _misspelt_field(name)):
        raise ValueError(f"unknown placeholder {{{name}}} (did you mean {{{meant}}}?)")


def _misspelt_field(name: str) -> str | None:
    """`tikcer` and `stpo` are slips. `top`, `zscore` and `stop_pct` are names of their own."""
    alike = [each for each in FIELDS if each[0] == name[0] and len(each) > 3]
    letters = sorted(name.replace("_", ""))
    swapped = [each for each in alike if sorted(each.replace("_", "")) == letters]
    if name.rpartition("_")[0] in FIELDS:
        alike = [each for each in alike if "_" in each and not each[-1].isdigit()]
    return next(iter(swapped or difflib.get_close_matches(name, alike, n=1, cutoff=0.8)), None)


def _check_constant(name: str, value: str) -> str:
    if name == SKIP or not value:
        raise ValueError(f"{{{name}=…}} needs a name and a value, as in {{timeframe=15}}")
    if FIELDS.get(name) == "side" and value.lower() not in ("long", "short"):
        raise ValueError(f"{{{name}=…}} must be long or short, not {one_line(value, 40)!r}")
    return value


def _check_unit(name: str, after: str) -> None:
    """Without its unit, `2%` would be read as a price of 2, and `4h` as four minutes."""
    is_price = FIELDS.get(name) == "number" and name not in ("score", "confidence")
    if is_price and (unit := _PRICE_UNIT.match(after)):
        raise ValueError(f"{{{name}}} is a price, and cannot be in {unit[1]}: write {{{name}_pct}}")
    unit = _TIME_UNIT.match(after) if name in _TIMEFRAMES else None
    if unit := unit or (re.match(r"\s*(%)", after) if name == "confidence" else None):
        raise ValueError(f"{{{name}}} reads its own unit: remove the {unit[1]!r} after it")
