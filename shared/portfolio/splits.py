"""Applies a split to open positions: quantities and contracts change, and their cost does not."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec.structs import replace

from shared.events.journal import Fill
from shared.portfolio.orders import succeeds
from shared.portfolio.position import Holders, share_of
from shared.portfolio.trades import ZERO


def apply_split(fills: Sequence[Fill], holders: Holders) -> list[Fill]:
    """A broker lists the change, or the old position going out and the new one coming in.

    Returns the fills that fit nothing held.
    """
    gone = list({f.symbol: f for f in fills if _held(f, holders) == -f.quantity != 0}.values())
    come = sorted((f for f in fills if all(f is not old for old in gone)), key=_contract_order)
    unmatched = []
    for old in sorted(gone, key=_contract_order):
        if new := next((each for each in come if succeeds(each, old)), None):
            come.remove(new)
            _convert(old, new, new.quantity, holders)
        else:
            unmatched.append(old)
    changed: set[str] = set()  # Each account lists its own part of the change.
    for fill in come:
        held = _held(fill, holders)
        if held * (held + fill.quantity) > 0:
            _convert(None, fill, held + fill.quantity, holders, fill.symbol in changed)
            changed.add(fill.symbol)
        else:
            unmatched.append(fill)
    return unmatched


def _held(fill: Fill, holders: Holders) -> Decimal:
    return sum((position.held[fill.symbol] for position in holders.of(fill)), ZERO)


def _convert(
    old: Fill | None, new: Fill, after: Decimal, holders: Holders, is_more: bool = False
) -> None:
    """Share the new quantity among the positions, and among their lots."""
    source = old or new
    before, fees = _held(source, holders), new.fees + (old.fees if old else ZERO)
    ratio, fee_payer = after / before, holders.of(source)[0]
    for position in holders.of(source):
        held = position.held[source.symbol]
        quantity = share_of(after, held, before) if before else held * ratio
        before, after = before - held, after - quantity
        lots, left, to_give = list(position.lots[source.symbol]), held, quantity
        position.take_lots(source.symbol, held)
        for size, cost in lots:
            given = share_of(to_give, size, left)
            left, to_give = left - size, to_give - given
            position.add_lot(new, given, cost)
        holders.add(position, new.symbol)
        if old:
            position.fills.append(replace(old, quantity=-held, price=ZERO, fees=ZERO))
        change = quantity if old else quantity - held
        fee = fees if position is fee_payer else ZERO
        position.record(replace(new, quantity=change, price=ZERO, fees=fee), ZERO, is_close=False)
        if is_more:
            position.splits[-1] = new.at, round(position.splits[-1][1] * ratio, 12).normalize()
        elif not position.splits or position.splits[-1][0].date() != new.at.date():
            position.splits.append((new.at, ratio))


def _contract_order(fill: Fill) -> str:
    """By expiry, right and strike, whatever the root."""
    return fill.symbol[-15:]
