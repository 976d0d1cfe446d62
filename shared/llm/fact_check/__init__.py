"""The fact check: find or remove the figures in a text that match no known fact."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from shared.llm.fact_check.known_figures import KnownFigures, Level

__all__ = ["FilteredText", "KnownFigures", "Level", "remove_unverified", "sentences", "unverified"]

_SENTENCE_BREAK = re.compile(r"[.!?…。][\"'”’)\]*_]{0,4}\s++|\n\s*+")
_ABBREVIATION = re.compile(r"\b(?:vs|e\.g|i\.e|approx|est|avg|incl|u\.s|inc|corp)\.$", re.I)
_BEFORE_A_DATE = re.compile(
    r"\b(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu|thurs|fri|[ap]\.m)\.$",
    re.I,
)
_CONTINUATION = re.compile(r"[\da-z]|E[SD]?T\b|[A-Z][a-z]{2,8}\.? \d")
_LIST_MARK = re.compile(r"\s*\d\.")


class FilteredText(NamedTuple):
    text: str
    count: int  # type: ignore[assignment]  # Sentences removed; shadows `tuple.count`.


def unverified(text: str, known: KnownFigures) -> list[str]:
    """Return each distinct figure that matches no known fact, as it was written."""
    unmatched = (figure.written for each in sentences(text) for figure in known.unmatched(each))
    return list(dict.fromkeys(unmatched))


def remove_unverified(text: str, known: KnownFigures) -> FilteredText:
    """Remove each sentence that has an unverified figure. The result may be empty."""
    pieces = list(_split_sentences(text))
    kept = [piece for piece in pieces if not known.unmatched(piece.strip())]
    return FilteredText("".join(kept).strip(), len(pieces) - len(kept))


def sentences(text: str) -> list[str]:
    return [sentence for piece in _split_sentences(text) if (sentence := piece.strip())]


def _split_sentences(text: str) -> Iterator[str]:
    """Yield each sentence with its trailing whitespace."""
    start = 0
    for found in _SENTENCE_BREAK.finditer(text):
        if "\n" in found[0] or not _is_mid_sentence(text, start, found):
            yield text[start : found.end()]
            start = found.end()
    yield text[start:]


def _is_mid_sentence(text: str, start: int, found: re.Match[str]) -> bool:
    stop = found.start() + 1
    near = max(start, stop - 8)
    return bool(
        _ABBREVIATION.search(text, near, stop)
        or (_BEFORE_A_DATE.search(text, near, stop) and _CONTINUATION.match(text, found.end()))
        or (near == start and _LIST_MARK.fullmatch(text, start, stop))
    )
