"""Find one moment's quotes among the many that a file of option quotes may hold."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby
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

    `quotes` is oldest first. A bad row raises ValueError, but only for its own snapshot.
    """
    if not (end := bisect_right(quotes, as_of, key=lambda each: each.at)):
        raise ValueError("has no quotes from before then")
    start = bisect_left(quotes, quotes[end - 1].at - ONE_SNAPSHOT, key=lambda each: each.at)
    found: dict[object, tuple[datetime, Contract, float | None]] = {}
    for _, group in groupby(reversed(quotes[start:end]), key=lambda each: each.at):
        rows = list(group)
        if found and any(not isinstance(c, str) and identity(c) in found for _, c, _ in rows):
            break  # An earlier snapshot, whose other contracts were quoted at another price.
        for at, contract, price in rows:
            if isinstance(contract, str):
                raise ValueError(contract)
            found[identity(contract)] = at, contract, price
    if not (expiries := wanted.pick(contract.expiry for _, contract, _ in found.values())):
        raise NoData(wanted.none_listed(new_york_date(as_of)))
    kept = [row for row in reversed(found.values()) if row[1].expiry in expiries]
    at = kept[0][0]
    prices = (price for quoted_at, _, price in kept if price and quoted_at == at)
    return OptionQuotes(tuple(contract for _, contract, _ in kept), at, next(prices, None))
