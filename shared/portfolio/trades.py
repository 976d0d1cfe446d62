"""A trade, as the fold of fills gives it. Money is exact: use floats only to show it."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

import msgspec

from shared.events import book
from shared.events.base import Direction
from shared.events.journal import Fill, StopMoved
from shared.events.options import Contract
from shared.portfolio.direction import direction_of
from shared.portfolio.holdings import holding_of
from shared.portfolio.symbols import instrument_of
from shared.trading.hours import new_york_date

ZERO = Decimal(0)


class OpenLeg(msgspec.Struct, frozen=True):
    """What a trade holds of one symbol."""

    symbol: str
    quantity: Decimal  # Negative if short.
    cost_usd: Decimal  # Of what is still held, first in first out, before fees. Negative if short.
    multiplier: Decimal

    @property
    def price(self) -> Decimal:
        """The average entry price, for one share."""
        return self.cost_usd / (self.quantity * self.multiplier)

    @property
    def contract(self) -> Contract | None:
        return instrument_of(self.symbol).contract


class Realisation(msgspec.Struct, frozen=True):
    """Profit that became real. Fees count when they are paid, so also on an opening fill."""

    at: datetime
    profit_usd: Decimal
    is_close: bool = True  # False for the fees of an opening.
    is_assumed: bool = False  # An option lapsed with no closing fill, and counts as worthless.


class Trade(msgspec.Struct, frozen=True, kw_only=True):
    """Fills on one underlying that belong together, from the first opening until it is flat."""

    id: str
    ticker: str
    legs: tuple[OpenLeg, ...]  # What is still held. Empty once it is closed.
    # In order. A fill that is shared with another trade appears with this trade's part of it.
    fills: tuple[Fill, ...]
    entry: tuple[Fill, ...]  # The fills of its first order.
    openings: tuple[Fill, ...] = ()  # Those that opened or added to a leg.
    realisations: tuple[Realisation, ...]
    profit_usd: Decimal  # Realised, after fees.
    opened_at: datetime
    closed_at: datetime | None = None
    signal_id: str | None = None  # Its card.
    review_of: str | None = None  # The alert that its card reviewed, if any.
    lapsed: tuple[OpenLeg, ...] = ()  # Options past expiry with no closing fill: assumed worthless.
    splits: tuple[tuple[datetime, Decimal], ...] = ()  # When, and new shares for each old one.
    note: str = ""
    tags: tuple[str, ...] = ()
    moves: tuple[StopMoved, ...] = ()  # Oldest first.

    @property
    def open(self) -> bool:
        return bool(self.legs)

    @property
    def is_summary(self) -> bool:
        """Whether it is from `committee fill`, so that its contract is not known."""
        return self.entry[0].is_summary

    @property
    def is_future(self) -> bool:
        return instrument_of(self.entry[0].symbol).is_future

    @property
    def fees_usd(self) -> Decimal:
        return sum((fill.fees for fill in self.fills), ZERO)

    @property
    def cost_usd(self) -> Decimal:
        """Of the open legs. Negative for a credit."""
        return sum((leg.cost_usd for leg in self.legs), ZERO)

    @property
    def stop(self) -> float | None:
        """The stop that the trader last set, after any split. With None, the card's applies."""
        moves = reversed(self.moves)
        return next((self.after_splits(m.stop, m.at)[0] for m in moves if m.stop), None)

    @property
    def target(self) -> float | None:
        moves = reversed(self.moves)
        return next((self.after_splits(m.target, m.at)[0] for m in moves if m.target), None)

    def after_splits(self, price: float, since: datetime) -> tuple[float, datetime]:
        """A level at today's scale, and when that began. A split's own day is at the new scale."""
        for at, ratio in self.splits:
            if new_york_date(since) < new_york_date(at):
                price, since = price / float(ratio), at
        return price, since

    @property
    def direction(self) -> Direction | None:
        """The way in which it gains. None for a straddle, a condor, a calendar or a summary."""
        if self.is_summary and self.entry[0].multiplier != 1 and not self.is_future:
            return None
        return direction_of(as_holdings(self.legs or self.entry))


def as_holdings(legs: Iterable[OpenLeg | Fill]) -> list[book.Holding]:
    """In the book's terms, which have each leg's right and strike."""
    return [holding_of(each.symbol, each.quantity, each.price, each.multiplier) for each in legs]
