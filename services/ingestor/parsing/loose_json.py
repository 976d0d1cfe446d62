"""Parses sloppy JSON from Pine scripts and people. A repair never adds or changes a value.

json-repair does: it completes an alert that was cut off, so a stop of 412 may be read as 41.
"""

import json
import math
import re
from typing import Any

from services.ingestor.parsing.refusal import PLACEHOLDER, Refusal

TOO_DEEP = "the JSON is nested too deeply"

STRAIGHT_QUOTES = str.maketrans("“”„‟″‘’", '"""""' + "''")
_SCALAR = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?|true|false|null|NaN")
_PYTHON_WORDS = {"": "null", "None": "null", "True": "true", "False": "false"}
_BARE = rf"""(?:{PLACEHOLDER.pattern}|[^,"'“”‘’{{}}\[\]\n])*+"""
_TOKEN = re.compile(
    rf"""
      "(?:[^"\\]|\\.)*+"?                   # Left open, it is left for the decoder to refuse.
    | '(?P<single>[^'\n]*+)'
    | :\s*+(?P<value>{_BARE})(?=\s*+[,}}])
    | (?P<word>[^\s,:"'“”‘’{{}}\[\]]++)
    | (?P<gap>\s++|,(?=\s*+[}}\]]))         # Any kind of space, or a trailing comma.
    | :{_BARE}                              # Skipped whole, so that the scan stays linear.
    """,
    re.VERBOSE | re.DOTALL,
)


class Pairs(list[tuple[str, Any]]):
    """An object's members in order. Unlike a dict, it can show that a key came twice."""


def read_json(text: str) -> Any:
    """Objects come back as Pairs, NaN and infinities as None, and outsized integers as text."""
    try:
        try:
            return _decode(text)
        except json.JSONDecodeError:
            return _decode_repaired(text)
    except RecursionError:
        raise Refusal(TOO_DEEP) from None


def _decode_repaired(text: str) -> Any:
    # Curly quotes may be part of a value, so they are straightened only as a last resort.
    for candidate in (text, text.translate(STRAIGHT_QUOTES)):
        try:
            return _decode(repaired := _TOKEN.sub(_repair, candidate))
        except json.JSONDecodeError as error:
            problem, position = error.msg.removesuffix(" at").lower(), error.pos
    if position >= len(repaired.rstrip()) or problem.startswith("unterminated"):
        raise Refusal("the JSON is cut off before its end")
    if problem == "extra data":
        raise Refusal("there is more after the end of the JSON: send one alert at a time")
    raise Refusal(f"the JSON is malformed near character {position + 1}: {problem}")


def _repair(token: re.Match[str]) -> str:
    match token.lastgroup:
        case "single":
            return json.dumps(token["single"])
        case "value":
            return ":" + _as_json(token["value"].strip())
        case "word":
            return _as_json(token["word"])
        case "gap":
            return " "
    return token[0]


def _as_json(bare: str) -> str:
    return bare if _SCALAR.fullmatch(bare) else _PYTHON_WORDS.get(bare) or json.dumps(bare)


_decode = json.JSONDecoder(
    object_pairs_hook=Pairs,
    parse_constant=lambda _: None,
    parse_float=lambda digits: number if math.isfinite(number := float(digits)) else None,
    parse_int=lambda digits: int(digits) if len(digits) <= 18 else digits,
    strict=False,
).decode
