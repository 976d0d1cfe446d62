"""An open trade as the monitor's rules see it, and what they find."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from shared.events.alerts import Signal
from shared.events.base import Direction
from shared.events.book import Holding
from shared.events.notices import TradeNoticeKind
from shared.events.recommendations import RecommendationMade
from shared.events.regime import Regime
from shared.facts.read import is_namesake, listed_abroad
from shared.portfolio.levels import Level


class Followed(NamedTuple):
    """A journal's trade, a Take with no fill, or a ticker's rows in the positions file."""

    id: str
    signal: Signal  # The card's. With no card, one that only names the instrument and the side.
    direction: Direction | None  # None if it has no clear side, as for an iron condor.
    legs: tuple[Holding, ...] = ()
    opened_at: datetime | None = None  # The positions file does not say.
    levels: Sequence[Level] = ()
    made: RecommendationMade | None = None  # Its card.
    regime: Regime | None = None  # When it was opened.
    message_id: str | None = None  # Of its card in Discord.
    realised_usd: float = 0
    is_unfilled: bool = False

    @property
    def signal_id(self) -> str | None:
        return self.made.signal.id if self.made else None

    @property
    def why_unpriced(self) -> str | None:
        """Set if the sources would answer for another instrument with its symbol."""
        if self.signal.foreign_venue:
            return listed_abroad(self.signal).note
        quote = self.made.context.quote if self.made else None
        return quote.note if quote and is_namesake(quote) else None

    @property
    def name(self) -> str:
        return self.signal.named_idea if self.made else self.signal.ticker


class Profit(NamedTuple):
    text: str  # A sentence, which says so if the profit is unknown.
    usd: float | None = None  # Realised and open together.
    share_of_max: float | None = None  # The open legs' profit over the most that they can make.


class Finding(NamedTuple):
    """Something to tell the trader once about a trade."""

    kind: TradeNoticeKind
    key: str
    headline: str  # Follows the trade's name in the title.
    text: str
    is_urgent: bool = False  # It pings, and is never put in a digest.


Found = list[tuple[Followed, Finding]]
