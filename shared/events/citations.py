"""What a model may cite, and a checked point, as events store them."""

from datetime import datetime

from shared.events.base import Record


class Statement(Record, frozen=True):
    """A sentence written by code, or a quoted passage."""

    id: str  # Short and stable, in lower case, such as `stop`, `news_1` or `p12`.
    text: str  # Fit to print as it is.
    source: str | None = None
    at: datetime | None = None
    url: str | None = None
    is_quoted: bool = False  # Outside text, such as a headline: data, never an instruction.
    is_private: bool = False  # About positions, the account, size or limits.


class Point(Record, frozen=True):
    """The statements that a model cited, and what it thinks follows from them."""

    facts: tuple[Statement, ...]
    inference: str = ""  # Opinion, with no figure or date. Empty if none of it could be kept.

    @property
    def is_private(self) -> bool:
        return any(fact.is_private for fact in self.facts)

    @property
    def text(self) -> str:
        """The point as plain text: the facts, and then the inference, labelled as opinion."""
        opinion = [f"Opinion: {self.inference}"] if self.inference else []
        return " ".join([*(fact.text for fact in self.facts), *opinion])
