"""One trade while its fills are being folded: its lots, and the profit that closing them makes."""

from collections import defaultdict, deque
from datetime import datetime
from decimal import Decimal

from msgspec.structs import replace

from shared.events.journal import Fill
from shared.portfolio.trades import ZERO, OpenLeg, Realisation, Trade

_FINEST = Decimal("1e-10")


def share_of(amount: Decimal, part: Decimal, whole: Decimal) -> Decimal:
    """Rounded so that the share and the rest always add up to the amount exactly."""
    return amount if part == whole else (amount * part / whole).quantize(_FINEST)


def divide(fill: Fill, quantity: Decimal) -> tuple[Fill, Fill | None]:
    """That much of a fill, and the rest if there is any. They share its fees."""
    if quantity == fill.quantity:
        return fill, None
    fees = share_of(fill.fees, quantity, fill.quantity)
    rest = replace(fill, quantity=fill.quantity - quantity, fees=fill.fees - fees)
    return replace(fill, quantity=quantity, fees=fees), rest


class Position:
    """A trade that is being folded."""

    def __init__(self) -> None:
        self.held: dict[str, Decimal] = {}
        self.lots: dict[str, deque[tuple[Decimal, Decimal]]] = {}  # Quantity and cost.
        self.multipliers: dict[str, Decimal] = {}
        self.fills: list[Fill] = []
        self.openings: list[Fill] = []
        self.entry: list[Fill] = []
        self.realisations: list[Realisation] = []
        self.splits: list[tuple[datetime, Decimal]] = []
        self.card: Fill | None = None  # The first fill that names a card.
        self.broker: str | None = None  # None while all its fills were entered by hand.
        self.is_net_priced = False  # Its legs' own costs are not known, only their sum.
        self._gains: list[Decimal] = []  # Of each realisation, before fees.

    @property
    def idea_id(self) -> str | None:
        return self.card.idea_id if self.card else None

    def accepts(self, fill: Fill) -> bool:
        """Two brokers' fills never mix. One that was entered by hand may be at any broker."""
        return not (self.broker and fill.broker) or self.broker == fill.broker

    def opposes(self, fill: Fill) -> bool:
        return self.held.get(fill.symbol, ZERO) * fill.quantity < 0

    def open(self, fill: Fill) -> None:
        self.add_lot(fill, fill.quantity, fill.quantity * fill.price * fill.multiplier)
        self.openings.append(fill)
        self.is_net_priced |= fill.is_net_priced
        self.record(fill, ZERO, is_close=False)

    def close(self, fill: Fill) -> None:
        """The fill must be no larger than what is held."""
        cost = self.take_lots(fill.symbol, -fill.quantity)
        self.record(fill, -fill.quantity * fill.price * fill.multiplier - cost, is_close=True)

    def record(self, fill: Fill, gain: Decimal, *, is_close: bool) -> None:
        self.fills.append(fill)
        self.broker = self.broker or fill.broker
        if fill.signal_id and not self.card:
            self.card = fill
        if is_close or gain or fill.fees:
            self.realisations.append(Realisation(fill.at, gain - fill.fees, is_close))
            self._gains.append(gain)

    def carry(self, closes: int, symbol: str) -> None:
        """Leave the gain of the last few closes unrealised, in the cost of a leg that remains."""
        recent = [n for n, each in enumerate(self.realisations) if each.is_close][-closes:]
        gain = sum((self._gains[n] for n in recent), ZERO)
        for n in recent:
            realised = self.realisations[n]
            fees = realised.profit_usd - self._gains[n]
            self.realisations[n] = Realisation(realised.at, fees, is_close=False)
        size, cost = self.lots[symbol].pop()
        self.lots[symbol].append((size, cost - gain))

    def add_lot(self, fill: Fill, quantity: Decimal, cost: Decimal) -> None:
        self.lots.setdefault(fill.symbol, deque()).append((quantity, cost))
        self.held[fill.symbol] = self.held.get(fill.symbol, ZERO) + quantity
        self.multipliers[fill.symbol] = fill.multiplier

    def take_lots(self, symbol: str, quantity: Decimal) -> Decimal:
        """Remove that much, oldest first, and return what it cost."""
        lots, cost = self.lots[symbol], ZERO
        self.held[symbol] -= quantity
        while quantity:
            size, paid = lots.popleft()
            if abs(size) > abs(quantity):
                part = share_of(paid, quantity, size)
                lots.appendleft((size - quantity, paid - part))
                size, paid = quantity, part
            quantity -= size
            cost += paid
        if not lots:
            del self.lots[symbol], self.held[symbol]
        return cost

    def as_trade(self, trade_id: str, ticker: str) -> Trade:
        legs = tuple(
            OpenLeg(
                symbol, self.held[symbol], sum((c for _, c in lots), ZERO), self.multipliers[symbol]
            )
            for symbol, lots in self.lots.items()
        )
        return Trade(
            id=trade_id,
            ticker=ticker,
            legs=legs,
            fills=tuple(self.fills),
            entry=tuple(self.entry),
            openings=tuple(self.openings),
            realisations=tuple(self.realisations),
            profit_usd=sum((each.profit_usd for each in self.realisations), ZERO),
            opened_at=self.fills[0].at,
            closed_at=None if legs else max(fill.at for fill in self.fills),
            signal_id=self.card.signal_id if self.card else None,
            review_of=self.card.review_of if self.card else None,
            splits=tuple(self.splits),
        )


class Holders:
    """Finds the positions that hold a symbol."""

    def __init__(self) -> None:
        self.by_symbol: dict[str, list[Position]] = defaultdict(list)

    def of(self, fill: Fill, symbol: str | None = None) -> list[Position]:
        """Those at the fill's broker that hold its symbol, or another, oldest first."""
        symbol = symbol or fill.symbol
        found = self.by_symbol[symbol]
        found[:] = [each for each in found if symbol in each.held]
        return [each for each in found if each.accepts(fill)]

    def add(self, position: Position, symbol: str) -> None:
        if position not in self.by_symbol[symbol]:
            self.by_symbol[symbol].append(position)
