"""Finds the fills that the trader entered by hand and that an import now states exactly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from decimal import Decimal
from typing import NamedTuple

from shared.events.journal import Fill
from shared.portfolio.brokers.rows import ENDINGS, ZERO
from shared.portfolio.tolerances import DAYS_LATE, DAYS_WRITTEN_UP, gross, is_near
from shared.trading.hours import new_york_date


class Replacement(NamedTuple):
    entered: Sequence[Fill]
    imported: Sequence[Fill]


def find_replacements(
    entered: Sequence[Fill], new: Sequence[Fill], earlier: Iterable[Fill], surplus: Set[str]
) -> list[Replacement]:
    """An entry matches fills of the same symbol, side and total quantity, at about its price.

    Some of those partial fills may be among the `earlier` ones from that broker. The entries
    in `surplus` close what the new fills also close, so they match at any price.
    """
    symbols, new_ids = {fill.symbol for fill in entered}, {fill.id for fill in new}
    free: dict[str, list[Fill]] = defaultdict(list)
    for fill in sorted((*earlier, *new), key=lambda fill: fill.at) if entered else ():
        if fill.symbol in symbols and (fill.id in new_ids or not fill.replaces):
            free[fill.symbol].append(fill)
    orders: dict[str, list[Fill]] = defaultdict(list)
    for fill in sorted(entered, key=lambda fill: fill.at):
        orders[fill.order or fill.id].append(fill)
    found: list[Replacement] = []
    for days_late, is_exact in (0, True), (0, False), (DAYS_LATE, True), (DAYS_LATE, None):
        for key, legs in list(orders.items()):
            matches = [_closest(leg, free[leg.symbol], new_ids, days_late) for leg in legs]
            if all(matches) and (
                all(leg.id in surplus for leg in legs)
                if is_exact is None
                else _is_near(legs, [f for each in matches for f in each], is_exact)
            ):
                del orders[key]
                for leg, fills in zip(legs, matches, strict=True):
                    found.append(Replacement([leg], fills))
                    free[leg.symbol] = [fill for fill in free[leg.symbol] if fill not in fills]
    singles = [legs[0] for legs in orders.values() if len(legs) == 1]
    for symbol, fills in free.items():  # Several entries for what the broker lists as one fill.
        left = [entry for entry in singles if entry.symbol == symbol]
        for fill in fills if len(left) > 1 else ():
            runs = _runs([e for e in left if _could_be(e, fill, 0)], abs(fill.quantity))
            run = next((run for run in runs if _is_near(run, [fill], False)), None)
            if run and fill.id in new_ids:
                found.append(Replacement(run, [fill]))
                left = [entry for entry in left if entry not in run]
    return found


def possible_doubles(entered: Iterable[Fill], imported: Iterable[Fill]) -> list[Fill]:
    """The entries that resemble an imported fill which replaced none.

    That is one of their symbol, side and day, or an earlier one of about their size and price.
    """
    sides: dict[object, list[Fill]] = defaultdict(list)
    for fill in imported:
        if not fill.replaces:
            sides[fill.symbol, fill.quantity > 0].append(fill)

    def resembles(entry: Fill, fill: Fill) -> bool:
        days = (new_york_date(entry.at) - new_york_date(fill.at)).days
        is_late = 0 < days <= DAYS_WRITTEN_UP and entry.quantity == fill.quantity
        return not days or (is_late and _is_near([entry], [fill], is_exact=days > DAYS_LATE))

    return [e for e in entered if any(resembles(e, f) for f in sides[e.symbol, e.quantity > 0])]


def _closest(entry: Fill, fills: list[Fill], new_ids: set[str], days_late: int) -> list[Fill]:
    def distance(run: list[Fill]) -> tuple[object, ...]:
        gap = abs(run[0].at - entry.at)
        return (gap,) if entry.order else (abs(gross(run) - gross([entry])), gap)

    runs = _runs([fill for fill in fills if _could_be(entry, fill, days_late)], abs(entry.quantity))
    return min((run for run in runs if any(f.id in new_ids for f in run)), key=distance, default=[])


def _could_be(entry: Fill, fill: Fill, days_late: int) -> bool:
    is_same_side = (entry.quantity > 0) == (fill.quantity > 0)
    is_ending = fill.kind in ENDINGS and fill.multiplier != 1
    return (
        (is_same_side or is_ending)
        and (entry.kind == "split") == (fill.kind == "split")
        and 0 <= (new_york_date(entry.at) - new_york_date(fill.at)).days <= days_late
    )


def _runs(fills: list[Fill], size: Decimal) -> Iterator[list[Fill]]:
    """Each series of neighbouring fills whose quantities add up to the size."""
    start, total = 0, ZERO
    for end, fill in enumerate(fills, 1):
        total += abs(fill.quantity)
        while total > size:
            total -= abs(fills[start].quantity)
            start += 1
        if total == size:
            yield fills[start:end]


def _is_near(entered: Sequence[Fill], imported: Sequence[Fill], is_exact: bool) -> bool:
    stated = gross(imported)
    if imported[0].kind in ENDINGS:
        stated = stated.copy_sign(gross(entered))
    return is_near(entered, stated, is_exact)
