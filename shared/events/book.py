"""The merged book: what the journal, the positions file and unfilled Takes say is held."""

from collections.abc import Awaitable, Callable
from datetime import date
from decimal import Decimal
from typing import Literal

from shared.events.alerts import Asset
from shared.events.base import Direction, Record, Requester, SignalEvent, SignalId
from shared.events.contexts import Book, Fact, Take
from shared.events.options import Right

CLEARED_TAKES_TRAIL = "@cleared-takes"


class Holding(Record, frozen=True, kw_only=True):
    """A quantity of one instrument. A negative quantity is short."""

    symbol: str  # OCC or a ticker. For a row that names no one instrument, the row's own words.
    ticker: str  # The underlying's.
    quantity: Decimal
    source: Literal["journal", "file", "take"] = "journal"
    asset: Asset = "stock"  # The underlying's.
    multiplier: Decimal | None = Decimal(1)  # None if it is not known what one unit is worth.
    cost: Decimal | None = None  # The average, for one share.
    # For a spread written in one row: its first leg has the whole `cost` and `file_price`.
    cost_is_shared: bool = False
    right: Right | None = None
    strike: Decimal | None = None
    expiry: date | None = None
    direction: Direction | None = None  # Only where the multiplier is unknown, if the row says.
    file_price: float | None = None  # The Current column of the positions file.
    stop: Decimal | None = None  # On the underlying: as the trader moved it, or as on its card.
    trade_id: str | None = None
    signal_id: SignalId | None = None

    @property
    def own_cost(self) -> float | None:
        """None if it is unknown, or is that of a whole spread."""
        return None if self.cost is None or self.cost_is_shared else float(self.cost)


class MergedBook(Record, frozen=True, kw_only=True):
    """Everything held, counted once. If `file` has no value, more may be held than is listed."""

    file: Fact[Book]
    holdings: tuple[Holding, ...] = ()  # They include the legs of the Takes whose size is known.
    takes: tuple[Take, ...] = ()  # Not yet filled, oldest first.
    disagreements: tuple[str, ...] = ()  # Between the journal and the file, in whole sentences.
    # In sentences: options that have just expired with no closing fill, and may have left shares.
    lapses: tuple[str, ...] = ()
    cash_usd: Decimal = Decimal(0)  # Net of all the journal's fills and fees.
    has_journal: bool = False

    @property
    def tickers(self) -> list[str]:
        takes = (take.ticker for take in self.takes if not take.foreign_venue)
        return list(dict.fromkeys([*(each.ticker for each in self.holdings), *takes]))


class TakeCleared(SignalEvent, frozen=True, kw_only=True, tag="take.cleared.v1"):
    """A Take left the book: it was never filled, or the positions file now shows it."""

    stream = "lookups"

    reason: Literal["not_filled", "in_file"]
    by: Requester | None = None

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, CLEARED_TAKES_TRAIL)


ReadMergedBook = Callable[[], Awaitable[MergedBook]]
