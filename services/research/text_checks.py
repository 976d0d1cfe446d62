"""Comparing a model's words with others, and making them fit to be shown."""

import re

from shared.formats.text import one_line
from shared.llm.fact_check import KnownFigures, remove_unverified, unverified
from shared.llm.prose import is_prose

LEFT_OUT = "[figure left out]"

_NOTHING = KnownFigures("")
_WORD = re.compile(r"[^\W\d_]{3,}")
_COMMON = "the and for that this with from has have had was were are its not but will than over"


def overlap(one: str, other: str) -> int:
    """How many telling words two texts share, whatever their endings."""
    return len(_stems(one) & _stems(other))


def figures_in(text: str) -> list[str]:
    return unverified(text, _NOTHING)


def vetted(text: str, known: KnownFigures) -> str:
    """Less each sentence with a figure that matches no fact. Empty if no prose is left."""
    kept = remove_unverified(one_line(text, 1000), known).text
    return kept if is_prose(kept) else ""


def without_figures(text: str) -> str:
    """A fallen claim, which can be recognised but gives no number to act on."""
    for figure in sorted(figures_in(text), key=len, reverse=True):
        text = text.replace(figure, LEFT_OUT)
    return remove_unverified(text, _NOTHING).text or "A claim that was mostly figures."


def _stems(text: str) -> set[str]:
    words = set(_WORD.findall(text.casefold())) - set(_COMMON.split())
    return {word.removesuffix("s")[:5] for word in words}
