"""Commands that write to the journal. They need no worker, and never place an order."""

import re
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from msgspec.structs import replace

from shared.api.journal_writes import (
    Recorded,
    changes,
    link_to_takes,
    new_id,
    preview,
    recent_takes,
    write,
)
from shared.api.requests import Caller, read_field, read_trail
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.journal import (
    Fill,
    FillKind,
    JournalChanged,
    StopMoved,
    TradeNoted,
)
from shared.formats.times import show_time
from shared.portfolio.cards import SuggestedLeg, is_about, suggested_legs, with_card
from shared.portfolio.entries import LegEntry, check_fill, order_fills, read_fees
from shared.portfolio.journal import Ledger
from shared.portfolio.lookup import find_fill, find_trade
from shared.portfolio.position_changes import closing_fills, ending_fills, split_fills
from shared.portfolio.symbols import instrument_of, multiplier_of, read_symbol, show_symbol
from shared.portfolio.typed_values import (
    MAX_PRICE,
    Typed,
    read_amount,
    read_fill_time,
    read_quantity,
)
from shared.store.journal import read_ledger
from shared.trading.hours import new_york_date
from shared.trading.tickers import read_ticker
from shared.views.signal_state import signal_in

__all__ = ["LegEntry", "Recorded", "find_fill", "find_trade"]

MAX_NOTE, MAX_TAG, MAX_TAGS = 2000, 40, 20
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
        signal = await _signal_for(bus, signal_id, fills[0].symbol)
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
        fills = ledger.journal(bus.clock()).fills.values()
        return changes(bus, caller, split_fills(fills, name, ratio, new_id(caller), when))

    return await write(bus, caller, change)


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
        signal = await _signal_for(bus, signal_id, named)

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


async def note_trade(
    bus: Bus,
    caller: Caller,
    trade_id: str,
    note: str | None = None,
    tags: Sequence[str] | None = None,
) -> Recorded:
    """Replace the note, the tags or both. None keeps one, and an empty one clears it."""
    if note is not None:
        note = read_field(note, "the note", MAX_NOTE)
    if tags is not None:
        typed = (part for each in tags for part in re.split("[,;]", each))
        names = (read_field(tag.strip(" #"), "a tag", MAX_TAG).lower() for tag in typed)
        if len(tags := tuple(dict.fromkeys(filter(None, names)))) > MAX_TAGS:
            raise UserError(f"a trade can have up to {MAX_TAGS} tags")
    if note is None and tags is None:
        raise UserError("give a note or tags")

    def change(ledger: Ledger) -> list[Event]:
        trade = find_trade(ledger.journal(bus.clock()), trade_id)
        event = TradeNoted(
            at=bus.clock(), by=caller.by, request_id=caller.request_id, trade_id=trade.id, note=note
        )
        return [replace(event, tags=tags)]

    return await write(bus, caller, change)


async def move_stop(
    bus: Bus, caller: Caller, trade_id: str, stop: Typed | None, target: Typed | None = None
) -> Recorded:
    """Set an open trade's stop, target or both, as prices of the underlying."""
    levels = {
        name: float(read_amount(typed, f"the {name}", MAX_PRICE))
        for name, typed in (("stop", stop), ("target", target))
        if typed is not None
    }
    if not levels or not all(levels.values()):
        raise UserError("give a stop or a target above 0, as a price of the underlying")

    def change(ledger: Ledger) -> list[Event]:
        if not (trade := find_trade(ledger.journal(bus.clock()), trade_id)).open:
            raise UserError(f"trade {trade.id} is closed")
        event = StopMoved(
            at=bus.clock(), by=caller.by, request_id=caller.request_id, trade_id=trade.id
        )
        return [replace(event, **levels)]

    return await write(bus, caller, change)


async def suggested_fills(bus: Bus, signal_id: str) -> list[SuggestedLeg]:
    """The order on a taken card, to fill in a form with. Empty if the card was not taken."""
    return suggested_legs(await read_trail(bus, signal_id))


async def _signal_for(bus: Bus, signal_id: str, symbol: str) -> Signal:
    if (signal := signal_in(await read_trail(bus, signal_id))) is None:
        raise UserError("that alert is not a trade idea, so it can have no fill")
    if not is_about(signal, symbol):
        raise UserError(f"that card is about {signal.ticker}, not {show_symbol(symbol)}")
    return signal
