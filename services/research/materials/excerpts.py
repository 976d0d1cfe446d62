"""Verbatim excerpts of a text, for a manifest's summaries and for a long task."""

import re
from collections import Counter

from shared.formats.passages import best_passages, split_passages

SUMMARY_CHARS = 600

_GAP = " […] "


def summary_of(text: str) -> str:
    """Return the passages that best match the text's most frequent words."""
    words = Counter(re.findall(r"[^\W\d_]{6,}", text.lower()))
    return excerpt(text, " ".join(word for word, _ in words.most_common(8)), SUMMARY_CHARS)


def excerpt(text: str, about: str, limit_chars: int) -> str:
    """Return the passages most relevant to `about`, in order, or the whole text if it fits."""
    if len(text) > limit_chars:
        passages = split_passages(text, limit_chars // 3)
        padded = [each._replace(text=each.text + _GAP) for each in passages]
        text = "".join(each.text for each in best_passages(padded, about, limit_chars))
    return " ".join(text.split())
