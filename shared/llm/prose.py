"""Detect filler in a model's text, and shorten text without splitting a number."""

import re

# A final period after a digit may be a truncated decimal.
_SENTENCE_END = re.compile(r"[.!?][\"')”’]?(?=\s)|(?<![0-9])[.!?][\"')”’]?\Z")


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
