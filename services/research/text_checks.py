"""Text helpers: word overlap, and removing unverified figures from a model's text."""

import re

from shared.formats.text import one_line
from shared.llm.fact_check import KnownFigures, remove_unverified, unverified
from shared.llm.prose import is_prose

REDACTED = "[figure left out]"

_NO_FIGURES = KnownFigures("")
_WORD = re.compile(r"[^\W\d_]{3,}")
_STOP_WORDS = "the and for that this with from has have had was were are its not but will than over"


def overlap(one: str, other: str) -> int:
    """Count the word stems that two texts share, ignoring stop words."""
    return len(_stems(one) & _stems(other))


def figures_in(text: str) -> list[str]:
    return unverified(text, _NO_FIGURES)


def fact_checked(text: str, known: KnownFigures) -> str:
    """Remove each sentence with an unverified figure. Return "" if no prose is left."""
    kept = remove_unverified(one_line(text, 1000), known).text
    return kept if is_prose(kept) else ""


def without_figures(text: str) -> str:
    """Redact a failed claim's figures, so it is recognisable but gives no number to act on."""
    for figure in sorted(figures_in(text), key=len, reverse=True):
        text = text.replace(figure, REDACTED)
    return remove_unverified(text, _NO_FIGURES).text or "A claim that was mostly figures."


def _stems(text: str) -> set[str]:
    words = set(_WORD.findall(text.casefold())) - set(_STOP_WORDS.split())
    return {word.removesuffix("s")[:5] for word in words}
