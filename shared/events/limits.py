"""The state of the trader's loss limits, as cards and decisions store it."""

from collections.abc import Iterable
from datetime import date
from typing import Literal

from shared.events.base import Record
from shared.formats.text import sentence

LIMIT_TOPIC = "loss-limit"

LimitName = Literal["daily_loss", "weekly_loss", "open_risk", "losses_in_a_row"]

_LABELS = {
    "daily_loss": "daily loss limit",
    "weekly_loss": "weekly loss limit",
    "open_risk": "limit on open risk",
    "losses_in_a_row": "limit on losses in a row",
}


class Limit(Record, frozen=True, kw_only=True):
    """One limit of `[risk]`. The figures are dollars, or for losses in a row, a count."""

    name: LimitName
    status: Literal["ok", "passed", "unknown"]
    used: float | None  # None if it is unknown, or if the risk has no ceiling.
    limit: float
    text: str  # A clause with the figures, which starts in lower case.
    since: date | None = None  # The day, the week's Monday, or the day of a streak's last loss.

    @property
    def label(self) -> str:
        return _LABELS[self.name]

    @property
    def sentence(self) -> str:
        return sentence(self.text)


def blocking(limits: Iterable[Limit]) -> list[Limit]:
    """Those that rule out a TAKE: each one that is passed, or a limit on losses that may be."""
    found = (
        each
        for each in limits
        if each.status == "passed"
        or (each.status == "unknown" and (each.used is None or each.name != "open_risk"))
    )
    return list({each.text: each for each in found}.values())
