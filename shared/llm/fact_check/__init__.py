"""The fact check: no figure that matches nothing known gets past it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from shared.llm.fact_check.known_figures import KnownFigures, Level

__all__ = ["FilteredText", "KnownFigures", "Level", "remove_unverified", "sentences", "unverified"]

_BREAK = re.compile(r"[.!?…。][\"'”’)\]*_]{0,4}\s++|\n\s*+")
_ABBREVIATION = re.compile(r"\b(?:vs|e\.g|i\.e|approx|est|avg|incl|u\.s|inc|corp)\.$", re.I)
_BEFORE_A_DATE = re.compile(
    r"\b(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu|thurs|fri|[ap]\.m)\.$",
    re.I,
)
_GOES_ON = re.compile(r"[\da-z]|E[SD]?T\b|[A-Z][a-z]{2,8}\.? \d")
_LIST_MARK = re.compile(r"\s*\d\.")


class FilteredText(NamedTuple):
    text: str
    count: int  # type: ignore[assignment]  # Of sentences; nobody needs `tuple.count` here.


def unverified(text: str, known: KnownFigures) -> list[str]:
    """The figures that match nothing, as they are written, each once."""
    lacking = (figure.written for each in sentences(text) for figure in known.lacks(each))
    return list(dict.fromkeys(lacking))


def remove_unverified(text: str, known: KnownFigures) -> FilteredText:
    """The text without each sentence that holds such a figure. Nothing may be left."""
    pieces = list(_pieces(text))
    kept = [piece for piece in pieces if not known.lacks(piece.strip())]
    return FilteredText("".join(kept).strip(), len(pieces) - len(kept))


def sentences(text: str) -> list[str]:
    return [sentence for piece in _pieces(text) if (sentence := piece.strip())]


def _pieces(text: str) -> Iterator[str]:
    """Each sentence with the space that follows it."""
    start = 0
    for found in _BREAK.finditer(text):
        if "\n" in found[0] or not _is_false_stop(text, start, found):
            yield text[start : found.end()]
            start = found.end()
    yield text[start:]


def _is_false_stop(text: str, start: int, found: re.Match[str]) -> bool:
    stop = found.start() + 1
    near = max(start, stop - 8)
    return bool(
        _ABBREVIATION.search(text, near, stop)
        or (_BEFORE_A_DATE.search(text, near, stop) and _GOES_ON.match(text, found.end()))
        or (near == start and _LIST_MARK.fullmatch(text, start, stop))
    )
