"""Folds one underlying's fills into trades: decides which trade each fill opens or closes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import groupby

from msgspec.structs import replace

from shared.events.journal import Fill
from shared.portfolio.orders import DELIVERIES, LEGGING_TIME, Order, orders_of
from shared.portfolio.position import Position, divide, share_of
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
        self._holders: dict[str, list[Position]] = defaultdict(list)
        self._by_idea: dict[str, Position] = {}

    def apply(self, order: Order) -> list[Fill]:
        """Returns the closing fills for which nothing was held."""
        if order.fills[0].kind == "split":
            return self._split(order.fills)
        closed: list[tuple[Position, Fill]] = []
        opening: list[Fill] = []
        unmatched: list[Fill] = []
        for fill in self._with_delivered_options(order.fills):
            if rest := self._close(fill, closed):
                (unmatched if _only_closes(fill) else opening).append(rest)
        if opening and closed and any(fill.kind in DELIVERIES for fill in order.fills):
            for fill in opening:
                self._open([fill], _deliverer(fill, closed))
        elif opening:
            self._open(opening, _rolled(order, opening, closed) or self._added_to(opening))
        if any(position.is_net_priced for position, _ in closed):
            _carry_gains(closed)
        return unmatched

    def _holding(self, symbol: str) -> list[Position]:
        holders = self._holders[symbol]
        holders[:] = [each for each in holders if symbol in each.held]
        return holders

    def _close(self, fill: Fill, closed: list[tuple[Position, Fill]]) -> Fill | None:
        """Close what the fill can, and return the rest of it."""
        holders = self._holding(fill.symbol)
        if not holders:
            return fill
        if len(holders) > 1:  # Its card's trade first, then this order's, then the oldest.
            touched = [position for position, _ in closed]
            # A close entered by hand names its trade's card, so with none it means one with none.
            idea = fill.idea_id or (None if fill.effect == "close" and not fill.broker else "")
            holders = sorted(holders, key=lambda each: (each.idea_id != idea, each not in touched))
        if _ends_option(fill):
            fill = replace(fill, quantity=fill.quantity.copy_sign(-holders[0].held[fill.symbol]))
        rest: Fill | None = fill
        for position in holders:
            held = position.held[fill.symbol]
            if rest and (held > 0) != (rest.quantity > 0):
                part, rest = divide(rest, min(rest.quantity, -held, key=abs))
                position.close(part)
                closed.append((position, part))
        return rest

    def _open(self, fills: list[Fill], position: Position | None) -> None:
        if position is None:
            self.positions.append(position := Position())
            position.entry = fills
        for fill in fills:
            if position not in (holders := self._holding(fill.symbol)):
                holders.append(position)
            position.open(fill)
        if idea := position.idea_id:
            self._by_idea[idea] = position

    def _added_to(self, fills: Sequence[Fill]) -> Position | None:
        """The open trade of the same card, or else one that holds every one of these symbols."""
        idea = next((fill.idea_id for fill in fills if fill.signal_id), None)
        if idea and (position := self._by_idea.get(idea)) and _is_live(position, fills[0]):
            return position
        for position in reversed(self._holding(fills[0].symbol)):
            if not idea and all(fill.symbol in position.held for fill in fills):
                return position
        return None

    def _with_delivered_options(self, fills: list[Fill]) -> list[Fill]:
        """Options first. If a broker lists only the delivered shares, add the option's end."""
        if not any(fill.kind in DELIVERIES for fill in fills):
            return fills
        if options := [fill for fill in fills if _ends_option(fill)]:
            return options + [fill for fill in fills if not _ends_option(fill)]
        return [end for fill in fills if (end := self._option_behind(fill))] + fills

    def _option_behind(self, shares: Fill) -> Fill | None:
        """The end of the held option that delivers these shares and expires nearest to them."""
        day = new_york_date(shares.at)
        found = [
            (abs(contract.expiry - day), symbol, position.multipliers[symbol])
            for symbol in self._holders
            if (contract := instrument_of(symbol).contract)
            for position in self._holding(symbol)
            if _delivers(symbol, position.held[symbol], shares) and (day - contract.expiry).days < 7
        ]
        if not found:
            return None
        _, symbol, multiplier = min(found)
        quantity = shares.quantity / multiplier
        return replace(
            shares, symbol=symbol, quantity=quantity, price=ZERO, fees=ZERO, multiplier=multiplier
        )

    def _split(self, fills: Sequence[Fill]) -> list[Fill]:
        """Change quantities, and contracts' names, but keep their cost."""
        held = {
            f.symbol: sum((p.held[f.symbol] for p in self._holding(f.symbol)), ZERO) for f in fills
        }
        # A broker lists either the change, or the old position going out and the new coming in.
        gone = list({f.symbol: f for f in fills if held[f.symbol] == -f.quantity != 0}.values())
        come = [fill for fill in fills if all(fill is not old for old in gone)]
        unmatched = []
        for old in sorted(gone, key=_contract_order):
            heirs = (new for new in sorted(come, key=_contract_order) if _succeeds(new, old))
            if new := next(heirs, None):
                come.remove(new)
                self._convert(old.symbol, held[old.symbol], new, new.quantity, old)
            else:
                unmatched.append(old)
        for fill in come:
            before = sum((each.held[fill.symbol] for each in self._holding(fill.symbol)), ZERO)
            if before * (before + fill.quantity) > 0:
                self._convert(fill.symbol, before, fill, before + fill.quantity, None)
            else:
                unmatched.append(fill)
        return unmatched

    def _convert(
        self, symbol: str, before: Decimal, new: Fill, after: Decimal, old: Fill | None
    ) -> None:
        ratio = after / before
        fees = new.fees + (old.fees if old else ZERO)
        for position in list(self._holding(symbol)):
            held = position.held[symbol]
            quantity, fee = share_of(after, held, before), share_of(fees, held, before)
            before, after, fees = before - held, after - quantity, fees - fee
            lots, left, to_give = list(position.lots[symbol]), held, quantity
            position.take_lots(symbol, held)
            for size, cost in lots:
                given = share_of(to_give, size, left)
                left, to_give = left - size, to_give - given
                position.add_lot(new, given, cost)
            if old:
                position.fills.append(replace(old, quantity=-held, price=ZERO, fees=ZERO))
            change = quantity if old else quantity - held
            position.record(
                replace(new, quantity=change, price=ZERO, fees=fee), ZERO, is_close=False
            )
            if position not in self._holders[new.symbol]:
                self._holders[new.symbol].append(position)
            if not position.splits or position.splits[-1][0].date() != new.at.date():
                position.splits.append((new.at, ratio))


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


def _deliverer(shares: Fill, closed: Sequence[tuple[Position, Fill]]) -> Position:
    matching = (each for each, fill in closed if _delivers(fill.symbol, -fill.quantity, shares))
    return next(matching, closed[0][0])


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
    is_same_side = any(_succeeds(new, fill) for new in opening)
    is_same_card = all(new.idea_id in (None, position.idea_id) for new in opening)
    return position if is_older and is_same_side and is_same_card else None


def _succeeds(new: Fill, old: Fill) -> bool:
    """Whether `new` opens the same side of the same right that `old` closes."""
    first, second = instrument_of(new.symbol).contract, instrument_of(old.symbol).contract
    is_alike = (first and first.right) == (second and second.right)
    return is_alike and (new.quantity > 0) != (old.quantity > 0)


def _contract_order(fill: Fill) -> str:
    """By expiry, right and strike, whatever the root."""
    return fill.symbol[-15:]
