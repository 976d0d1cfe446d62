"""A summary that is short enough for any conversation."""

from collections.abc import Iterable

# No token is shorter than a byte, so this is at most 500 tokens for any model.
MAX_SUMMARY_BYTES = 500

_CUT = "…"
_IN_A_FIGURE = "0123456789.,:/+-$%"


def fit_summary(lines: Iterable[str], limit: int = MAX_SUMMARY_BYTES) -> str:
    """The longest lines give way, by whole words so that no figure is cut."""
    kept = [line if len(line) <= limit else _shorter(line[:limit]) for line in lines][:limit]
    while len("\n".join(kept).encode()) > limit:
        longest = max(kept, key=lambda line: len(line.encode()))
        if " " in longest or len(longest.encode()) > max(limit // 2, len(_CUT.encode())):
            kept[kept.index(longest)] = _shorter(longest)
        else:
            kept.pop()
    return "\n".join(kept)


def _shorter(line: str) -> str:
    """Less its last word. A lone word is halved, and loses any figure that the cut may be in."""
    line = line.removesuffix(_CUT)
    words = line.rpartition(" ")[0].rstrip(",;")
    return (words or line[: len(line) // 2].rstrip(_IN_A_FIGURE)) + _CUT
