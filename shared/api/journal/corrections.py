"""Correct or remove fills."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from msgspec.structs import replace

from shared.api.journal.entries import NO_CARD, signal_for
from shared.api.journal.report import Recorded
from shared.api.journal.writes import (
    changes,
    preview,
    write,
)
from shared.api.requests import Caller
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.base import Event
from shared.events.journal import (
    JournalChanged,
)
from shared.portfolio.cards import with_card
from shared.portfolio.entries import check_fill
from shared.portfolio.journal import Ledger
from shared.portfolio.lookup import find_fill
from shared.portfolio.symbols import instrument_of, multiplier_of, read_symbol
from shared.portfolio.typed_values import (
    MAX_PRICE,
    Typed,
    read_amount,
    read_fill_time,
    read_quantity,
)
from shared.store.journal import read_ledger
from shared.trading.hours import new_york_date


async def correct_fill(
    bus: Bus,
    caller: Caller,
    fill_id: str,
    *,
    symbol: str | None = None,
    quantity: Typed | None = None,
    price: Typed | None = None,
    fees: Typed | None = None,
    at: str | datetime | None = None,
    signal_id: str | None = None,
) -> Recorded:
    """Change what is given, and keep the rest. The quantity is signed."""
    if all(each is None for each in (symbol, quantity, price, fees, at, signal_id)):
        raise UserError("give a new symbol, quantity, price, fee, time or card")
    signal = None
    if signal_id and signal_id != NO_CARD:
        old = find_fill((await read_ledger(bus)).journal(bus.clock()), fill_id)
        named = read_symbol(symbol, new_york_date(old.at)) if symbol else old.symbol
        signal = await signal_for(bus, signal_id, named)

    def change(ledger: Ledger) -> list[Event]:
        fill = old = find_fill(ledger.journal(bus.clock()), fill_id)
        if at:
            when, has_time = read_fill_time(at, bus.clock())
            fill = replace(fill, at=when, has_time=has_time)
        if symbol and (new := read_symbol(symbol, new_york_date(fill.at))) != old.symbol:
            fill = replace(fill, symbol=new, multiplier=multiplier_of(new) or Decimal(0))
        if quantity is not None:
            fill = replace(fill, quantity=read_quantity(quantity))
        if fill.quantity * old.quantity < 0:
            fill = replace(fill, effect="unknown")
        if price is not None:
            fill = replace(fill, price=read_amount(price, "the price", MAX_PRICE))
        if fees is not None:
            fill = replace(fill, fees=read_amount(fees, "the fees", MAX_PRICE, signed=True))
        is_moved = instrument_of(fill.symbol).ticker != instrument_of(old.symbol).ticker
        if old.is_summary and (fill.symbol != old.symbol or signal_id not in (None, old.signal_id)):
            raise UserError("this is a card's summary: record the real fills, which replace it")
        if signal:
            fill = with_card(fill, signal)
        elif signal_id or is_moved:
            fill = replace(fill, signal_id=None, review_of=None)
        return changes(bus, caller, [check_fill(fill)])

    return await write(bus, caller, change)


async def remove_fills(bus: Bus, caller: Caller, fill_ids: Sequence[str]) -> Recorded:
    def change(ledger: Ledger) -> list[Event]:
        journal = ledger.journal(bus.clock())
        ids = tuple(dict.fromkeys(find_fill(journal, each).id for each in fill_ids))
        event = JournalChanged(
            at=bus.clock(), by=caller.by, request_id=caller.request_id, removed=ids
        )
        after = preview(ledger, [event], bus.clock())
        kept = {}
        for trade in journal.trades_with(ids):
            own = {fill.id for fill in trade.fills}
            heirs = [t for t in after.trades_with(own) if t.id not in journal.by_id]
            if trade.id not in after.by_id and heirs:
                kept[trade.id] = heirs[0].id
        return [replace(event, kept_ids=kept)]

    return await write(bus, caller, change)
