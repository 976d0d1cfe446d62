"""The trader's real fill and exit, checked alike wherever they are typed."""

from datetime import datetime

from shared.core.errors import UserError
from shared.events.alerts import Signal
from shared.events.base import Requester
from shared.events.outcomes import FillRecorded
from shared.trading.futures import future_of

MAX_PRICE = 10_000_000
MAX_QUANTITY = 1_000_000_000


def checked_fill(
    at: datetime,
    by: Requester,
    signal: Signal,
    entry: float,
    exit: float | None,  # noqa: A002
    quantity: float,
    shares: bool,
) -> FillRecorded:
    """Raises UserError with the cause."""
    if not 0 < entry <= MAX_PRICE:  # NaN fails every comparison.
        raise UserError(
            f"the entry must be a price above 0 and up to {MAX_PRICE:,}; "
            "for a credit, make the quantity negative"
        )
    if exit is not None and not 0 <= exit <= MAX_PRICE:
        raise UserError(f"the exit must be a price from 0 to {MAX_PRICE:,}")
    if not 0 < abs(quantity) <= MAX_QUANTITY:
        raise UserError(f"the quantity must be a number other than 0, up to {MAX_QUANTITY:,}")
    if not shares and quantity % 1:
        raise UserError("contracts come in whole numbers: only shares can be fractional")
    return FillRecorded(
        at=at,
        by=by,
        signal_id=signal.id,
        entry=entry,
        exit=exit,
        quantity=quantity,
        multiplier=1 if shares else _contract_multiplier(signal),
    )


def _contract_multiplier(signal: Signal) -> float:
    if future := future_of(signal):
        return future.point_usd
    if signal.asset == "future":
        raise UserError(
            f"the point value of {signal.ticker} is not known: "
            "record it as shares, with contracts times the point value as the quantity"
        )
    return 100
