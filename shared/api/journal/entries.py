"""Record an order, a close, an option's end or a split."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from shared.api.journal.report import Recorded
from shared.api.journal.writes import (
    changes,
    link_to_takes,
    new_id,
    recent_takes,
    write,
)
from shared.api.requests import Caller, read_trail
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.journal import (
    Fill,
    FillKind,
)
from shared.formats.times import show_time
from shared.portfolio.cards import SuggestedLeg, is_about, suggested_legs, with_card
from shared.portfolio.entries import LegEntry, order_fills, read_fees
from shared.portfolio.ledger import Ledger
from shared.portfolio.lookup import find_trade
from shared.portfolio.position_changes import closing_fills, ending_fills, split_fills
from shared.portfolio.symbols import instrument_of, read_symbol, show_symbol
from shared.portfolio.typed_values import (
    MAX_PRICE,
    Typed,
    read_amount,
    read_fill_time,
    read_quantity,
)
from shared.trading.hours import new_york_date
from shared.trading.tickers import read_ticker
from shared.views.signal_state import signal_in

NO_CARD = "none"  # As a signal id: do not link the fill to a Take.


async def record_fills(
    bus: Bus,
    caller: Caller,
    legs: Sequence[LegEntry],
    *,
    at: str | datetime | None = None,
    signal_id: str | None = None,
    net_price: Typed | None = None,
    fees: Typed | None = None,
) -> Recorded:
    """Record one order. `net_price` (negative for a credit) stands in for the legs' own prices.

    With no `signal_id`, an opening that follows a Take of its ticker is linked to that card.
    """
    fills = order_fills(legs, new_id(caller), *read_fill_time(at, bus.clock()), net_price, fees)
    takes = []
    if not signal_id:
        takes = await recent_takes(bus)
    elif signal_id != NO_CARD:
        signal = await signal_for(bus, signal_id, fills[0].symbol)
        fills = [with_card(fill, signal) for fill in fills]

    def change(ledger: Ledger) -> list[Event]:
        return changes(bus, caller, link_to_takes(bus, caller, ledger, fills, takes))

    return await write(bus, caller, change)


async def close_trade(
    bus: Bus,
    caller: Caller,
    trade_id: str,
    price: Typed,
    quantity: Typed | None = None,
    *,
    fees: Typed | None = None,
    at: str | datetime | None = None,
) -> Recorded:
    """Close that many contracts, spreads or shares, or all. The price is as quoted: unsigned."""
    when = read_fill_time(at, bus.clock())

    def change(ledger: Ledger) -> list[Event]:
        trade = find_trade(ledger.journal(bus.clock()), trade_id)
        return changes(
            bus, caller, closing_fills(trade, new_id(caller), when, price, quantity, fees)
        )

    return await write(bus, caller, change)


async def end_option(
    bus: Bus,
    caller: Caller,
    kind: FillKind,
    symbol: str,
    quantity: Typed | None = None,
    *,
    price: Typed | None = None,
    fees: Typed | None = None,
    at: str | datetime | None = None,
) -> Recorded:
    """Record an expiry, assignment or exercise. `price` is for an option that settles in cash."""
    when, has_time = read_fill_time(at, bus.clock())
    name = read_symbol(symbol, new_york_date(when))
    if not (settles_at := instrument_of(name).settles_at):
        raise UserError(f"{name} is not an option")
    if kind == "expiry" and when < settles_at:
        raise UserError(
            f"{show_symbol(name)} does not expire until {show_time(settles_at, year=True)}"
        )
    blank = Fill(
        id=new_id(caller),
        symbol=name,
        quantity=abs(read_quantity(quantity)) if quantity is not None else Decimal(0),
        price=read_amount(price or 0, "the price", MAX_PRICE),
        multiplier=Decimal(0),
        fees=read_fees(fees),
        at=min(when, settles_at),
        has_time=has_time,
        kind=kind,
        effect="close",
    )

    def change(ledger: Ledger) -> list[Event]:
        return changes(bus, caller, ending_fills(ledger.journal(bus.clock()), blank))

    return await write(bus, caller, change)


async def record_split(
    bus: Bus, caller: Caller, ticker: str, ratio: str, *, at: str | datetime | None = None
) -> Recorded:
    """Adjust what was held before that day. `ratio` is new to old, as in `4:1`."""
    name, (when, _) = read_ticker(ticker), read_fill_time(at, bus.clock())

    def change(ledger: Ledger) -> list[Event]:
        fills = ledger.journal(bus.clock()).fills_of([name])
        return changes(bus, caller, split_fills(fills, name, ratio, new_id(caller), when))

    return await write(bus, caller, change)


async def suggested_fills(bus: Bus, signal_id: str) -> list[SuggestedLeg]:
    """The order on a taken card, to fill in a form with. Empty if the card was not taken."""
    return suggested_legs(await read_trail(bus, signal_id))


async def signal_for(bus: Bus, signal_id: str, symbol: str | None = None) -> Signal:
    """The signal that a fill names. It must be about the fill's symbol, if that is given."""
    if (signal := signal_in(await read_trail(bus, signal_id))) is None:
        raise UserError("that alert is not a trade idea, so it can have no fill")
    if symbol and not is_about(signal, symbol):
        raise UserError(f"that card is about {signal.ticker}, not {show_symbol(symbol)}")
    return signal
