"""Judging and shortening what a model wrote."""

import re

# A stop after a digit at the very end may be a decimal point that lost its cents.
_SENTENCE_END = re.compile(r"[.!?][\"')”’]?(?=\s)|(?<![0-9])[.!?][\"')”’]?\Z")


def is_prose(text: str) -> bool:
    """A weak model that is held to a schema fills it with a stray word, which says nothing."""
    return len(re.findall(r"[^\W\d]{2,}", text)) > 1


def shortened(text: str, limit: int) -> str:
    """Whole sentences within the limit; failing that, whole words; and never half a number."""
    ends = [end.end() for end in _SENTENCE_END.finditer(text) if end.end() <= limit]
    if ends:
        return text[: ends[-1]]
    if words := text[:limit].rpartition(" ")[0]:
        return f"{words}…"
    return text if len(text) == limit else f"{text[: limit - 1].rstrip('0123456789.,')}…"
