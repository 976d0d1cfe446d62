"""How far what the trader typed may be from the real fills, in time and in price."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from shared.events.journal import Fill

DAYS_LATE = 4  # An entry has the time at which it was typed, which may be after a long weekend.
DAYS_WRITTEN_UP = 90  # After `DAYS_LATE`, only at the exact price.


def is_near(entered: Sequence[Fill], stated: Decimal, is_exact: bool) -> bool:
    """Within a cent a share. If not exact, within 1% for shares, or 5% or 5 cents for options."""
    first, typed = entered[0], gross(entered)
    units = sum(abs(e.quantity) for e in entered if e.symbol == first.symbol) * first.multiplier
    allowed = units / 100
    if not is_exact:
        allowed = max(allowed, abs(typed) / 100) * (1 if first.multiplier == 1 else 5)
    return abs(typed - stated) <= allowed


def gross(fills: Iterable[Fill]) -> Decimal:
    return sum((fill.quantity * fill.price * fill.multiplier for fill in fills), Decimal(0))
