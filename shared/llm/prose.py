"""Split text into sentences, detect filler, and shorten text without splitting a number."""

import re
from collections.abc import Iterator

# A final period after a digit may be a truncated decimal.
_SENTENCE_END = re.compile(r"[.!?][\"')”’]?(?=\s)|(?<![0-9])[.!?][\"')”’]?\Z")
_SENTENCE_BREAK = re.compile(r"[.!?…。][\"'”’)\]*_]{0,4}\s++|\n\s*+")
_ABBREVIATION = re.compile(r"\b(?:vs|e\.g|i\.e|approx|est|avg|incl|u\.s|inc|corp)\.$", re.I)
_BEFORE_A_DATE = re.compile(
    r"\b(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu|thurs|fri|[ap]\.m)\.$",
    re.I,
)
_CONTINUATION = re.compile(r"[\da-z]|E[SD]?T\b|[A-Z][a-z]{2,8}\.? \d")
_LIST_MARK = re.compile(r"\s*\d\.")


def is_prose(text: str) -> bool:
    """Whether it has two or more words. Weak models fill required fields with one stray word."""
    return len(re.findall(r"[^\W\d]{2,}", text)) > 1


def shortened(text: str, limit: int) -> str:
    """Cut to whole sentences within the limit, or else to whole words. Never split a number."""
    ends = [end.end() for end in _SENTENCE_END.finditer(text) if end.end() <= limit]
    if ends:
        return text[: ends[-1]]
    if words := text[:limit].rpartition(" ")[0]:
        return f"{words}…"
    return text if len(text) == limit else f"{text[: limit - 1].rstrip('0123456789.,')}…"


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
