"""Infer a figure's sign, unit and scale from the accounting terms around it.

Each function takes text that has been through `normalize_text`.
"""

import re

_LOOKBEHIND_CHARS = 80  # Bounds the work for each figure.

_LOSS = re.compile(r"\b(?:negative|minus|(?:loss(?:es)?|deficit)(?: per share)?(?::| of| was)) $")
_GAIN = re.compile(
    r"\b(?:income|profit|earnings|eps|ebitda|cash flow|revenue)\b(?:[^:;]*:| of| was) $"
)
_MARGIN = re.compile(r"\bmargin\b(?:[^:;]*:| of) $")
_CHANGE = re.compile(r"\b(?:(?:decline|decrease|drop|fall|change)s? in|lost|lower|down)\b")
_LOWER = (" lower", " less", " below", " short", " down", " loss", " in the red")
_SHARES = re.compile(r"\b(?:shares|share count|volume)\b[^:;]*: $")
_HEADING = re.compile(r"\bin (thousand|million|billion)s\b(?! of (?!(?:u\.?s\.? )?dollars|usd))")
_MULTIPLIERS = {"thousand": 1e3, "million": 1e6, "billion": 1e9}


def implied_sign(body: str, start: int, end: int, unit: str) -> int:
    """Return -1 for "a loss of $2" and 1 for "net income: $2", so that the two never match."""
    before = _before(body, start)
    if _LOSS.search(before):
        return -1
    label = {"money": _GAIN, "number": _GAIN, "percent": _MARGIN}.get(unit)
    if label is None or _CHANGE.search(before) or body.startswith(_LOWER, end):
        return 0
    return 1 if label.search(before) else 0


def counts_shares(body: str, start: int) -> bool:
    return bool(_SHARES.search(_before(body, start)))


def scale_of_table(line: str) -> float | None:
    """Return 1e6 for a heading such as "(In millions, except per share data)"."""
    return _MULTIPLIERS[found[1]] if (found := _HEADING.search(line)) else None


def _before(body: str, start: int) -> str:
    return body[max(start - _LOOKBEHIND_CHARS, 0) : start]
