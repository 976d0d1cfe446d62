"""Shorten a summary to fit an assistant's token limit."""

from collections.abc import Iterable

# No token is shorter than a byte, so this is at most 500 tokens for any model.
MAX_SUMMARY_BYTES = 500

_ELLIPSIS = "…"
_NUMBER_CHARS = "0123456789.,:/+-$%"


def fit_summary(lines: Iterable[str], limit: int = MAX_SUMMARY_BYTES) -> str:
    """Shorten the longest lines first, by whole words so that no number is cut."""
    kept = [line if len(line) <= limit else _shorter(line[:limit]) for line in lines][:limit]
    while len("\n".join(kept).encode()) > limit:
        longest = max(kept, key=lambda line: len(line.encode()))
        if " " in longest or len(longest.encode()) > max(limit // 2, len(_ELLIPSIS.encode())):
            kept[kept.index(longest)] = _shorter(longest)
        else:
            kept.pop()
    return "\n".join(kept)


def _shorter(line: str) -> str:
    """Drop the last word. A single word is halved, dropping any number that was cut."""
    line = line.removesuffix(_ELLIPSIS)
    words = line.rpartition(" ")[0].rstrip(",;")
    return (words or line[: len(line) // 2].rstrip(_NUMBER_CHARS)) + _ELLIPSIS
