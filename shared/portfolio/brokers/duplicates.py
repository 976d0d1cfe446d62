"""Finds the fills of a file that were imported before.

Each earlier fill accounts for one row, so identical fills stay as many as any one file shows.
Accounts, times and ids tell fills apart only as far as both files still have them.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from shared.events.journal import Fill, Origin
from shared.portfolio.brokers.accounts import is_same_account, with_account
from shared.portfolio.brokers.reader import Imported
from shared.portfolio.brokers.rows import ENDINGS
from shared.portfolio.position import divide
from shared.trading.hours import new_york_date

_CENT = Decimal("0.01")
_MINUTE = timedelta(minutes=1)
_REMAINDER = Origin(layout="remainder")


class Compared(NamedTuple):
    new: list[Imported]
    completed: list[tuple[Fill, Fill]]  # An earlier fill that lacked something, and the full one.
    pairs: list[tuple[Fill, Fill]]  # Each earlier fill that was found, and the file's.


def compare(rows: Sequence[Imported], earlier: Sequence[Fill]) -> Compared:
    """`earlier` is every fill from that broker as first imported, even if it was since removed."""
    left, unused = list(rows), {fill.id: fill for fill in earlier}
    completed, pairs = [], []
    for key, offsets in _PASSES:
        if not left or not unused:
            break
        index: dict[Hashable, list[Fill]] = defaultdict(list)
        for fill in reversed(unused.values()):
            index[key(fill, 0)].append(fill)
        unpaired = []
        for row in left:
            if old := _take(row.fill, (index.get(key(row.fill, n), []) for n in offsets)):
                del unused[old.id]
                pairs.append((old, row.fill))
                if (lacks := _origin(old).lacks) and lacks != _origin(row.fill).lacks:
                    completed.append((old, _complete(old, row.fill)))
            else:
                unpaired.append(row)
        left = unpaired
    return Compared(_not_in_other_layouts(left, unused.values()), completed, pairs)


def _complete(old: Fill, new: Fill) -> Fill:
    lacks = _origin(new).lacks
    price, fees = (old if lacks == "price" else new).price, (old if lacks == "fees" else new).fees
    return replace(old, price=price, fees=fees)


def _take(fill: Fill, groups: Iterable[list[Fill]]) -> Fill | None:
    for group in groups:
        for position in reversed(range(len(group))):
            if _is_same(fill, group[position]):
                return group.pop(position)
    return None


def _size(fill: Fill) -> Hashable:
    """An option's end may have no side."""
    is_ending = fill.kind in ENDINGS and fill.multiplier != 1
    return fill.symbol, is_ending, abs(fill.quantity) if is_ending else fill.quantity


def _unchanged(fill: Fill, _: int) -> Hashable:
    return _size(fill), fill.at, fill.price, fill.fees, fill.order, fill.origin


def _by_minute(fill: Fill, offset: int) -> Hashable:
    return _size(fill), fill.price, fill.at.timestamp() // 60 + offset


def _by_price(fill: Fill, _: int) -> Hashable:
    return _size(fill), fill.price, new_york_date(fill.at)


def _by_day(fill: Fill, offset: int) -> Hashable:
    return _size(fill), new_york_date(fill.at).toordinal() + offset


# The closest matches are made first. Each pass looks under its key, moved by each offset.
_PASSES: Sequence[tuple[Callable[[Fill, int], Hashable], Sequence[int]]] = (
    (_unchanged, (0,)),
    (_by_minute, (0, -1, 1)),
    (_by_price, (0,)),
    (_by_day, (0, -1, 1)),
)


def _origin(fill: Fill) -> Origin:
    return fill.origin or _REMAINDER


def _is_same(one: Fill, other: Fill) -> bool:
    first, second = _origin(one), _origin(other)
    if _differ(first.ref, second.ref) or _differ(one.order, other.order):
        return False
    if is_same_account(first, second) is False and not (first.ref and second.ref):
        return False
    is_partial = first.lacks or second.lacks
    # A spreadsheet may round the price, but not the cash.
    if not (is_partial or one.price == other.price or abs(one.cash_usd - other.cash_usd) < _CENT):
        return False
    if not (one.has_time and other.has_time):
        return new_york_date(one.at) == new_york_date(other.at)
    gap = abs(one.at - other.at)
    if first.ref and second.ref:
        return True
    may_be_shifted = first.lost_zone != second.lost_zone or (one.order and other.order)
    if may_be_shifted and gap < timedelta(hours=20):
        gap = min(gap % (30 * _MINUTE), -gap % (30 * _MINUTE))
    lost_seconds = not (one.at.second and other.at.second)
    return gap < _MINUTE if lost_seconds or is_partial else not gap


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one != other)


def _not_in_other_layouts(rows: list[Imported], earlier: Iterable[Fill]) -> list[Imported]:
    """One of a broker's exports may list an order, and another each of its executions.

    So what is left is compared by quantity, for each symbol, side and day.
    """

    def key(fill: Fill) -> Hashable:
        return fill.symbol, fill.quantity > 0, new_york_date(fill.at)

    pools: dict[Hashable, list[Fill]] = defaultdict(list)
    for fill in earlier:
        if rows and _origin(fill).layout != _origin(rows[0].fill).layout:
            pools[key(fill)].append(fill)
    if not pools:
        return rows
    new = []
    for row in rows:
        fill, pool = row.fill, pools[key(row.fill)]
        quantity, cash, fees = fill.quantity, fill.cash_usd, fill.fees
        for old in sorted(pool, key=lambda old: abs(old.at - fill.at)):
            if is_same_account(_origin(old), _origin(fill)) is False:
                continue
            if quantity and abs(old.price - fill.price) <= fill.price / 10:
                part, rest = divide(old, min(quantity, old.quantity, key=abs))
                pool.remove(old)
                pool.extend([rest] if rest else [])
                quantity, cash = quantity - part.quantity, cash - part.cash_usd
                fees -= part.fees
        if quantity == fill.quantity:
            new.append(row)
        elif quantity:
            units = quantity * fill.multiplier
            price = max(round(-(cash + fees) / units, 8), Decimal(0))
            fees = -units * price - cash
            origin = with_account(_REMAINDER, _origin(fill))
            fill = replace(fill, quantity=quantity, price=price, fees=fees, origin=origin)
            new.append(row._replace(fill=fill))
    return new
