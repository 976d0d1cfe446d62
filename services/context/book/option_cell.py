"""An option written in one cell: `SPY280218C00600000`, `SPY 02/18/2028 600.00 C`, `200C`."""

import re
from typing import NamedTuple

from shared.formats.numbers import show_number

MAX_CHARS = 120

# The OCC's symbol gives the strike in eight digits of thousandths; brokers' own give it plainly.
_SYMBOL = re.compile(
    r"(?:O:|[-.+])?(?P<root>[A-Z][A-Z0-9./]{0,5}?)[ _]?(?P<day>\d{6})(?P<right>[CP])"
    r"(?P<strike>\d+(?:\.\d+)?)"
)
_STRIKE = r"\$?\d[\d,]*(?:\.\d+)?"
_STRIKE_AND_RIGHT = re.compile(
    rf"(?<![\w./-])(?P<strike>{_STRIKE}(?:[CP]?/{_STRIKE})*) ?(?P<right>CALLS?|PUTS?|C|P)\b"
)
_EXPIRY = re.compile(r"(?:\b(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z. ]*)?\d(.*\d)?")
_DIGIT = re.compile(r"\d")
RIGHTS = {"C": "CALL", "P": "PUT"}


class Contract(NamedTuple):
    right: str  # CALL or PUT.
    strike: str
    expiry: str  # As written, if it is.
    rest: str  # The other words, such as the ticker or SHORT.


def read_contract(cell: str, *, has_ticker: bool = False) -> Contract | None:
    text = cell[:MAX_CHARS].upper()
    if not _DIGIT.search(text):
        return None
    if symbol := _SYMBOL.fullmatch(text):
        day, strike = symbol["day"], symbol["strike"]
        scale = 1000 if len(strike) == 8 and strike.isdigit() else 1
        expiry = f"20{day[:2]}-{day[2:4]}-{day[4:]}"
        right = RIGHTS[symbol["right"]]
        return Contract(right, show_number(float(strike) / scale), expiry, symbol["root"])
    if not (found := _STRIKE_AND_RIGHT.search(text)):
        return None
    rest = re.sub(r"[()]", " ", f"{text[: found.start()]} {text[found.end() :]}")
    # A ticker comes first, and may look like a month or hold a digit.
    first, _, others = rest.strip().partition(" ") if has_ticker else ("", "", rest)
    expiry = dated[0] if (dated := _EXPIRY.search(others)) else ""
    words = f"{first} {others.replace(expiry, '')}".split()
    strike = re.sub("[$CP]", "", found["strike"])
    return Contract(RIGHTS[found["right"][0]], strike, expiry, " ".join(words))
