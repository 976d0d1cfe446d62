"""Option chain rules for every source: which expiries to fetch and which quotes are valid."""

import math
import re
from collections.abc import Iterable
from datetime import date, timedelta

from shared.events.options import Contract, Right
from shared.trading.hours import session

# A call is usually held for 10 trading days, and an option should outlast them by a week or more.
MIN_DAYS, IDEAL_DAYS, MAX_DAYS = 21, 35, 60
NO_EXPIRY = f"no expiry is {MIN_DAYS} to {MAX_DAYS} days out"
NO_LATER_EXPIRY = "no expiry after the report is quoted"
MIN_IV, MAX_IV = 0.02, 5.0  # Where Yahoo cannot solve for it, it gives 0.00001 or 500%.

_OCC_SYMBOL = re.compile(r"([A-Z][A-Z0-9.-]{0,5}) *[0-9]{6}([CP])[0-9]{8}")


def pick_expiries(listed: Iterable[date], today: date, after: date | None = None) -> list[date]:
    """At most two: the most likely to be liquid, then the soonest, which may precede earnings.

    Given a report's day, only the first `after` it: that day's own may expire before the report.
    """
    if after:
        return sorted({day for day in listed if day > after})[:1]
    suitable = sorted({day for day in listed if MIN_DAYS <= (day - today).days <= MAX_DAYS})
    if not suitable:
        return []
    best = min(
        suitable, key=lambda day: (not _is_monthly(day), abs((day - today).days - IDEAL_DAYS))
    )
    return [best, *[day for day in suitable if day != best][:1]]


def _is_monthly(expiry: date) -> bool:
    """The third Friday, or the day before it when that is a holiday."""
    friday = expiry + timedelta(days=4 - expiry.weekday())
    return 15 <= friday.day <= 21 and expiry == (
        friday if session(friday) else friday - timedelta(1)
    )


def read_symbol(symbol: str) -> tuple[str, Right] | None:
    """The root and the right in a symbol such as `AMD260417C00100000`."""
    found = _OCC_SYMBOL.fullmatch(symbol.strip().upper())
    return (found[1], "call" if found[2] == "C" else "put") if found else None


def is_adjusted(root: str) -> bool:
    """Whether the root, such as `AMD1` after a split, delivers other than 100 shares."""
    return root[-1].isdigit()


def contract_from_quote(
    right: Right,
    expiry: date,
    strike: float,
    *,
    bid: float | None,
    ask: float | None,
    open_interest: float | None,
    iv: float | None,
    root: str | None = None,
    volume: float | None = None,
) -> Contract:
    """A contract without its implausible values. A zero or crossed quote is dropped."""
    bid, ask = (round(price or 0, 2) for price in (bid, ask))
    two_sided = 0 < bid <= ask < math.inf  # NaN fails every comparison.
    return Contract(
        right=right,
        expiry=expiry,
        strike=round(strike, 3),
        bid=bid if two_sided else None,
        ask=ask if two_sided else None,
        open_interest=_count(open_interest),
        iv=round(iv, 4) if two_sided and iv and MIN_IV < iv < MAX_IV else None,
        root=root,
        volume=_count(volume),
    )


def _count(number: float | None) -> int | None:
    return int(number) if number is not None and 0 <= number < 1e9 else None
