"""A part of a fact sheet. It is apart from the fact check, which is slow to import."""

from typing import NamedTuple


class Topic(NamedTuple):
    """Trusted text whose figures count only in a sentence about it.

    So an RSI of 61.2 cannot vouch for "the stop is 61.2% away".
    """

    text: str
    name_pattern: str  # A lower-case regex for its names.
    prices: tuple[float, ...] = ()  # Its levels. To cite one exactly is also to name the topic.
    implied: str = ""  # More figures, which follow from the text.
