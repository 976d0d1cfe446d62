"""`committee fill`: a card's entry and exit, as a summary in the journal that names no contract."""

from msgspec.structs import replace

from shared.api.journal.entries import signal_for
from shared.api.journal.report import Recorded
from shared.api.journal.writes import write
from shared.api.requests import Caller
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.outcomes import FillRecorded
from shared.portfolio.ledger import Ledger
from shared.portfolio.summaries import summary_change
from shared.portfolio.typed_values import MAX_PRICE, MAX_QUANTITY
from shared.trading.futures import future_of


async def record_fill(
    bus: Bus,
    caller: Caller,
    signal_id: str,
    entry: float,
    exit_price: float | None,
    quantity: float,
    shares: bool,
) -> tuple[FillRecorded, Recorded]:
    signal = await signal_for(bus, signal_id)
    if not 0 < entry <= MAX_PRICE:  # NaN fails every comparison.
        raise UserError(
            f"the entry must be a price above 0 and up to {MAX_PRICE:,}; "
            "for a credit, make the quantity negative"
        )
    if exit_price is not None and not 0 <= exit_price <= MAX_PRICE:
        raise UserError(f"the exit must be a price from 0 to {MAX_PRICE:,}")
    if not 0 < abs(quantity) <= MAX_QUANTITY:
        raise UserError(f"the quantity must be a number other than 0, up to {MAX_QUANTITY:,}")
    if not shares and quantity % 1:
        raise UserError("contracts come in whole numbers: only shares can be fractional")
    fill = FillRecorded(
        at=bus.clock(),
        by=caller.by,
        signal_id=signal.id,
        entry=entry,
        exit=exit_price,
        quantity=quantity,
        multiplier=1 if shares else _contract_multiplier(signal),
    )

    def change(ledger: Ledger) -> list[Event]:
        summary = summary_change(fill, signal, ledger.journal(bus.clock()).fill)
        return [fill, replace(summary, request_id=caller.request_id)]

    return fill, await write(bus, caller, change)


def _contract_multiplier(signal: Signal) -> float:
    if future := future_of(signal):
        return future.point_usd
    if signal.asset == "future":
        raise UserError(
            f"the point value of {signal.ticker} is not known: "
            "record it as shares, with contracts times the point value as the quantity"
        )
    return 100
