"""Choose the specialists for a run."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from services.research.scope import EQUITY
from shared.events.research import Objective, Specialist

SEES_POSITIONS: Specialist = "allocator"  # No other specialist is shown them.

PER_TICKER: tuple[Specialist, ...] = ("fundamental", "technical")

_STAKEHOLDERS = re.compile(
    r"\b(?:stakeholders?|management|managers?|insiders?|founders?|ceo|cfo|executives?|board"
    r"|shareholders?|activists?|regulators?|unions?|employees|customers|suppliers|partners"
    r"|incentives?|compensation)\b",
    re.IGNORECASE,
)
_POLITICS = re.compile(rf"{_STAKEHOLDERS.pattern}|\b(?:politic|lobby|government)", re.IGNORECASE)
_RISKS = re.compile(r"\b(?:risk|downside|danger|threat|fail|pitfall|go wrong)", re.IGNORECASE)
_MARKET = re.compile(r"\b(?:market|compet|customer|pricing|adoption|incumbent)", re.IGNORECASE)

_REQUIRED: Mapping[Objective, tuple[Specialist, ...]] = {
    "invest": ("systems", "inversion", "allocator", "epistemic"),
    "build": ("systems", "inversion", "epistemic"),
    "explore": ("systems", "epistemic"),
    "decide": ("systems", "inversion", "allocator", "incentives", "epistemic"),
    "invent": ("systems", "inversion", "epistemic"),
}
_IF_MENTIONED: Mapping[Objective, Mapping[Specialist, re.Pattern[str]]] = {
    "invest": {"incentives": _STAKEHOLDERS},
    "build": {"incentives": _POLITICS},
    "explore": {"inversion": _RISKS, "incentives": _STAKEHOLDERS},
    "decide": {},
    "invent": {"incentives": _MARKET},
}


class Seat(NamedTuple):
    specialist: Specialist
    ticker: str | None = None

    @property
    def name(self) -> str:
        return f"{self.specialist} {self.ticker}" if self.ticker else self.specialist


def select(objective: Objective, task: str, tickers: Sequence[str]) -> list[Seat]:
    """Return the seats, required ones first, since the last are dropped if the budget is short."""
    seats = [Seat(each) for each in _REQUIRED[objective]]
    seats += [Seat(each) for each, cue in _IF_MENTIONED[objective].items() if cue.search(task)]
    if objective == "invest":
        seats += [Seat(each, ticker) for ticker in tickers for each in PER_TICKER]
        if tickers or EQUITY.search(task):
            seats.append(Seat("screener"))
    return seats
