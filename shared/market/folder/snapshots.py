"""Find one moment's quotes among the many that a file of option quotes may hold."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from shared.events.options import Contract
from shared.market.expiries import Expiries
from shared.market.source import NoData, OptionQuotes
from shared.trading.hours import new_york_date

ONE_SNAPSHOT = timedelta(minutes=5)  # A download script timestamps each expiry separately.


class TimedContract(NamedTuple):
    at: datetime
    contract: Contract | str  # Or why its row cannot be read.
    price: float | None = None  # The underlying's.


def identity(contract: Contract) -> tuple[object, ...]:
    return contract.root, contract.expiry, contract.right, contract.strike


def latest_snapshot(
    quotes: Sequence[TimedContract], as_of: datetime, wanted: Expiries
) -> OptionQuotes:
    """The latest quotes as of that time, with the time and the price of the oldest of them.

    `quotes` is oldest first, and lists a contract once for each time. A bad row raises ValueError,
    but only for its own snapshot.
    """
    if not (end := bisect_right(quotes, as_of, key=lambda each: each.at)):
        raise ValueError("has no quotes from before then")
    start = bisect_left(quotes, quotes[end - 1].at - ONE_SNAPSHOT, key=lambda each: each.at)
    found, seen = list[TimedContract](), set[object]()
    for _, group in groupby(reversed(quotes[start:end]), key=attrgetter("at")):
        rows = list(group)
        if found:
            seen.update(_identities(found[len(seen) :]))
            if not seen.isdisjoint(_identities(rows)):
                break  # An earlier snapshot, whose other contracts were quoted at another price.
        found += rows
    contracts = [row.contract for row in found if not isinstance(row.contract, str)]
    if len(contracts) < len(found):
        raise ValueError(next(row.contract for row in found if isinstance(row.contract, str)))
    if not (expiries := set(wanted.pick({each.expiry for each in contracts}))):
        raise NoData(wanted.none_listed(new_york_date(as_of)))
    kept = [n for n, each in enumerate(contracts) if each.expiry in expiries][::-1]
    at = found[kept[0]].at
    prices = (found[n].price for n in kept if found[n].at == at)
    return OptionQuotes(tuple([contracts[n] for n in kept]), at, next(filter(None, prices), None))


def _identities(rows: Sequence[TimedContract]) -> list[object]:
    return [identity(row.contract) for row in rows if not isinstance(row.contract, str)]
