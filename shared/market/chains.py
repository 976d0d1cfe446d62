"""Which option quotes are valid, whatever their source."""

import math
from datetime import date

from shared.events.options import Contract, Right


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
        root=root,
        volume=_count(volume),
    )


def _count(number: float | None) -> int | None:
    return int(number) if number is not None and 0 <= number < 1e9 else None
