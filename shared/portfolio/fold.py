"""Folds one underlying's fills into trades: decides which trade each fill opens or closes."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import groupby

from msgspec.structs import replace

from shared.events.journal import Fill
from shared.portfolio.orders import DELIVERIES, LEGGING_TIME, Order, orders_of, succeeds
from shared.portfolio.position import Holders, Position, divide
from shared.portfolio.splits import apply_split
from shared.portfolio.symbols import instrument_of
from shared.portfolio.trades import ZERO
from shared.trading.hours import new_york_date


def fold_fills(fills: Iterable[Fill]) -> tuple[list[Position], list[Fill]]:
    """The trades, oldest first, and the closing fills, or parts of them, that have no opening."""
    fold = _Fold()
    for _, orders in groupby(orders_of(fills), lambda order: new_york_date(order.fills[0].at)):
        # Within a day, a close may be listed before its opening, or have no time.
        early = [fill for order in orders for fill in fold.apply(order)]
        fold.unmatched += [rest for fill in early for rest in fold.apply(Order([fill]))]
    return fold.positions, fold.unmatched


class _Fold:
    def __init__(self) -> None:
        self.positions: list[Position] = []
        self.unmatched: list[Fill] = []
        self._holders = Holders()
        self._by_idea: dict[str, Position] = {}

    def apply(self, order: Order) -> list[Fill]:
        """Returns the closing fills for which nothing was held."""
        if order.fills[0].kind == "split":
            return apply_split(order.fills, self._holders)
        is_delivery = any(fill.kind in DELIVERIES for fill in order.fills)
        closed: list[tuple[Position, Fill]] = []
        opening: list[Fill] = []
        unmatched: list[Fill] = []
        for fill in self._in_delivery_order(order.fills) if is_delivery else order.fills:
            if not (rest := self._close(fill, closed)):
                continue
            if _only_closes(fill):
                unmatched.append(rest)
            elif is_delivery:  # At once, since the spread's other leg may take these shares away.
                self._open([rest], _deliverer(rest, closed))
            else:
                opening.append(rest)
        if opening:
            self._open(opening, _rolled(order, opening, closed) or self._added_to(opening))
        if any(position.is_net_priced for position, _ in closed):
            _carry_gains(closed)
        return unmatched

    def _close(self, fill: Fill, closed: list[tuple[Position, Fill]]) -> Fill | None:
        """Close what the fill can, and return the rest of it."""
        if fill.effect == "open" or not (holders := self._holders.of(fill)):
            return fill
        if len(holders) > 1:  # Its card's trade first, then this order's, then the oldest.
            touched = [position for position, _ in closed]
            # A close entered by hand names its trade's card, so with none it means one with none.
            idea = fill.idea_id or (None if fill.effect == "close" and not fill.broker else "")
            holders.sort(key=lambda each: (each.idea_id != idea, each not in touched))
        if _ends_option(fill):
            # Only a short is assigned, but some brokers use one word for that and for an exercise.
            held = [each.held[fill.symbol] for each in holders]
            side = {"assignment": min(held), "exercise": max(held)}.get(fill.kind, held[0])
            fill = replace(fill, quantity=fill.quantity.copy_sign(-side))
        rest: Fill | None = fill
        for position in holders:
            if rest and position.opposes(rest):
                part, rest = divide(rest, min(rest.quantity, -position.held[fill.symbol], key=abs))
                position.close(part)
                closed.append((position, part))
        return rest

    def _open(self, fills: list[Fill], position: Position | None) -> None:
        is_new = False
        for fill in fills:
            if position is None or position.opposes(fill) or not position.accepts(fill):
                self.positions.append(position := Position())
                is_new = True
            if is_new:
                position.entry.append(fill)
            position.open(fill)
            self._holders.add(position, fill.symbol)
            if idea := position.idea_id:
                self._by_idea[idea] = position

    def _added_to(self, fills: Sequence[Fill]) -> Position | None:
        """The open trade of the same card, or else one that holds every one of these symbols."""
        first = fills[0]
        if idea := next((fill.idea_id for fill in fills if fill.signal_id), None):
            position = self._by_idea.get(idea)
            return position if position and _is_live(position, first) else None
        for position in reversed(self._holders.of(first)):
            if all(fill.symbol in position.held and not position.opposes(fill) for fill in fills):
                return position
        return None

    def _in_delivery_order(self, fills: list[Fill]) -> list[Fill]:
        """Options, then shares in, then shares out. If only shares are listed, add the options."""
        shares = sorted((f for f in fills if not _ends_option(f)), key=lambda f: f.quantity < 0)
        options = [fill for fill in fills if _ends_option(fill)]
        return (options or [end for f in shares if (end := self._option_behind(f))]) + shares

    def _option_behind(self, shares: Fill) -> Fill | None:
        """The end of the held option that delivers these shares and expires nearest to them."""
        day = new_york_date(shares.at)
        found = [
            (
                abs(contract.expiry - day),
                symbol,
                position.multipliers[symbol],
                position.held[symbol] > 0,
            )
            for symbol in self._holders.by_symbol
            if (contract := instrument_of(symbol).contract)
            for position in self._holders.of(shares, symbol)
            if _delivers(symbol, position.held[symbol], shares) and (day - contract.expiry).days < 7
        ]
        if not found:
            return None
        _, symbol, multiplier, is_long = min(found)
        return replace(
            shares,
            symbol=symbol,
            quantity=shares.quantity / multiplier,
            price=ZERO,
            fees=ZERO,
            multiplier=multiplier,
            kind="exercise" if is_long else "assignment",
            effect="close",
        )


def _carry_gains(closed: Sequence[tuple[Position, Fill]]) -> None:
    """With only net prices, one leg has no profit of its own: it counts when the rest close."""
    for position in dict.fromkeys(position for position, _ in closed):
        own = [fill for each, fill in closed if each is position]
        symbols = {fill.symbol for fill in own}
        others = [s for s in position.held if s not in symbols and instrument_of(s).contract]
        if others and position.is_net_priced:
            position.carry(len(own), others[-1])


def _ends_option(fill: Fill) -> bool:
    return fill.kind != "trade" and instrument_of(fill.symbol).contract is not None


def _only_closes(fill: Fill) -> bool:
    return fill.effect == "close" or fill.kind == "expiry" or _ends_option(fill)


def _is_live(position: Position, fill: Fill) -> bool:
    """Whether it still holds something that had not expired by the time of the fill."""
    return any((instrument_of(symbol).settles_at or fill.at) >= fill.at for symbol in position.held)


def _delivers(symbol: str, held: Decimal, shares: Fill) -> bool:
    contract = instrument_of(symbol).contract
    if not contract or contract.strike != float(shares.price):
        return False
    return ((held > 0) == (contract.right == "call")) == (shares.quantity > 0)


def _deliverer(shares: Fill, closed: Sequence[tuple[Position, Fill]]) -> Position | None:
    matching = (each for each, fill in closed if _delivers(fill.symbol, -fill.quantity, shares))
    return next(matching, closed[0][0] if closed else None)


def _rolled(
    order: Order, opening: Sequence[Fill], closed: Sequence[tuple[Position, Fill]]
) -> Position | None:
    """The trade that goes on, if the order closed one contract and opened another."""
    if not closed or {fill.symbol for fill in opening} <= {fill.symbol for _, fill in closed}:
        return None  # A reversal through zero starts a new trade.
    position, fill = closed[0]
    if not order.is_inferred:
        return position
    # With no order id, only the same side of the same right, in a trade that is not brand new.
    opened = position.fills[0]
    is_older = new_york_date(opened.at) < new_york_date(fill.at) or (
        fill.has_time and opened.has_time and fill.at - opened.at > LEGGING_TIME
    )
    is_same_side = any(succeeds(new, fill) for new in opening)
    is_same_card = all(new.idea_id in (None, position.idea_id) for new in opening)
    return position if is_older and is_same_side and is_same_card else None
