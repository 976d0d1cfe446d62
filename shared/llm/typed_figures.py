"""Keep the figures and dates that a model typed from the trader."""

import re
from collections.abc import Sequence


def without_figures(text: str, facts: Sequence[str] = ()) -> str:
    """Return the sentences that hold no figure."""
    sentences = re.split(r"(?<=[.!?])\s+", " ".join(text.split()))
    return " ".join(each for each in sentences if not any(map(str.isnumeric, each)))
