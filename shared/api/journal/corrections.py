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
from shared.events.journal import Fill, JournalChanged
from shared.portfolio.cards import with_card
from shared.portfolio.entries import check_fill
from shared.portfolio.ledger import Ledger
from shared.portfolio.lookup import find_fill, priced_with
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
        journal = ledger.journal(bus.clock())
        fill = old = find_fill(journal, fill_id)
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
        others = [leg for leg in priced_with(journal, old) if leg.id != old.id]
        corrected = [fill, *_other_legs(others, old, fill)]
        return changes(bus, caller, [check_fill(each) for each in corrected])

    return await write(bus, caller, change)


def _other_legs(legs: Sequence[Fill], old: Fill, new: Fill) -> list[Fill]:
    """Those that must change too: an order with one net price has one size, time and card."""
    if not legs:
        return []
    if new.price != old.price and (paying := next((leg for leg in legs if leg.price), None)):
        raise UserError(f"this order has one net price: correct it on the fill {paying.id}")
    is_moved = instrument_of(new.symbol).ticker != instrument_of(old.symbol).ticker
    if is_moved or new.quantity * old.quantity < 0:
        raise UserError("this order has one net price: remove it, and record it again")
    moved = (
        replace(
            leg,
            quantity=leg.quantity * new.quantity / old.quantity,
            at=new.at,
            has_time=new.has_time,
            signal_id=new.signal_id,
            review_of=new.review_of,
        )
        for leg in legs
    )
    return [leg for leg in moved if leg not in legs]


async def remove_fills(bus: Bus, caller: Caller, fill_ids: Sequence[str]) -> Recorded:
    """An order with one net price is removed whole."""

    def change(ledger: Ledger) -> list[Event]:
        journal = ledger.journal(bus.clock())
        named = (find_fill(journal, each) for each in fill_ids)
        ids = tuple(dict.fromkeys(leg.id for fill in named for leg in priced_with(journal, fill)))
        event = JournalChanged(
            at=bus.clock(), by=caller.by, request_id=caller.request_id, removed=ids
        )
        after = preview(ledger, [event], bus.clock())
        kept = {}
        for trade in journal.trades_with(ids):
            own = {fill.id for fill in trade.fills}
            heirs = [t for t in after.trades_with(own) if not journal.trade(t.id)]
            if heirs and not after.trade(trade.id):
                kept[trade.id] = heirs[0].id
        return [replace(event, kept_ids=kept)]

    return await write(bus, caller, change)
