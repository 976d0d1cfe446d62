"""The state of the trader's loss limits, as cards and decisions store it."""

from typing import Literal

from shared.events.base import Record

LimitName = Literal["daily_loss", "weekly_loss", "open_risk", "losses_in_a_row"]


class Limit(Record, frozen=True, kw_only=True):
    """One limit of `[risk]`. The figures are dollars, or for losses in a row, a count."""

    name: LimitName
    status: Literal["ok", "passed", "unknown"]
    used: float | None  # None if it is unknown, or if the risk has no ceiling.
    limit: float
    text: str  # A clause with the figures, which starts in lower case.
