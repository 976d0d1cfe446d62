"""Commands that write to the journal. They need no worker, and never place an order."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from shared.api.requests import Caller, read_field, read_trail
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.decisions import TAKES_TRAIL, DecisionMade
from shared.events.journal import JOURNAL_TRAIL, Fill, JournalChanged, StopMoved, TradeNoted
from shared.formats.text import one_line
from shared.formats.times import show_date, show_time
from shared.portfolio.cards import SuggestedLeg, followed_take, suggested_legs, with_card
from shared.portfolio.entries import LegEntry, check_fill, order_fills
from shared.portfolio.journal import Journal, Ledger
from shared.portfolio.symbols import instrument_of, multiplier_of, read_symbol
from shared.portfolio.trades import Trade
from shared.portfolio.typed_values import (
    MAX_PRICE,
    Typed,
    read_amount,
    read_fill_time,
    read_quantity,
)
from shared.store.journal import read_ledger
from shared.trading.hours import new_york_date
from shared.trading.tickers import normalize_ticker
from shared.views.journal_text import describe_fill, describe_trade
from shared.views.signal_state import signal_in

__all__ = ["LegEntry"]

MAX_NOTE, MAX_TAG, MAX_TAGS = 2000, 40, 20
NO_CARD = "none"  # As a signal id: do not link the fill to a Take.

_FILLS_PER_EVENT = 500
_RECENT_TAKES = 200


class Recorded(NamedTuple):
    """What a command did."""

    added: tuple[Fill, ...]
    removed: tuple[Fill, ...]  # Including the old version of a corrected fill.
    trades: tuple[Trade, ...]  # Those that it touched, as they are now.
    unmatched: tuple[Fill, ...] = ()  # Closes that it left with no opening.
    replaced: tuple[Trade, ...] = ()  # Summaries from `committee fill` that no longer count.

    @property
    def lines(self) -> list[str]:
        """For the trader, in plain text."""
        verb = "Replaces" if self.added else "Removed"
        return [
            *(f"Recorded {_line(fill)}" for fill in self.added),
            *(f"{verb} {_line(fill)}" for fill in self.removed),
            *(f"Replaces {_line(fill)}" for trade in self.replaced for fill in trade.fills),
            *map(describe_trade, self.trades),
            *(f"Not counted, as it has no opening: {_line(fill)}" for fill in self.unmatched),
        ]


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
        if price is not None:
            fill = replace(fill, price=read_amount(price, "the price", MAX_PRICE))
        if fees is not None:
            fill = replace(fill, fees=read_amount(fees, "the fees", MAX_PRICE, signed=True))
        is_moved = instrument_of(fill.symbol).ticker != instrument_of(old.symbol).ticker
        if (
            old.is_summary
            and (symbol or signal_id)
            and (fill.symbol != old.symbol or signal_id not in (None, old.signal_id))
        ):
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
                kept[trade.id] = heirs[0].entry[0].id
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


def find_fill(journal: Journal, typed: str) -> Fill:
    """By its id, or by a start of it that only one fill has."""
    name = typed.strip()
    if fill := journal.fills.get(name):
        return fill
    found = [fill for key, fill in journal.fills.items() if len(name) > 3 and key.startswith(name)]
    if len(found) != 1:
        raise UserError(f"{len(found) or 'no'} fills have the id '{one_line(name, 40)}'")
    return found[0]


def find_trade(journal: Journal, typed: str) -> Trade:
    """By its id, its card's id or its ticker. Open trades come before closed ones."""
    name = typed.strip()
    if trade := journal.by_id.get(name):
        return trade
    ticker = instrument_of(normalize_ticker(name)).ticker
    found = [t for t in journal.trades if name in (t.signal_id, t.review_of) or t.ticker == ticker]
    found = [trade for trade in found if trade.open] or found
    if not found:
        raise UserError(f"no trade has the id, card or ticker '{one_line(name, 40)}'")
    if len(found) > 1:
        latest = ", ".join(trade.id for trade in found[-5:])
        raise UserError(f"{len(found)} trades match: name one by its id, such as {latest}")
    return found[0]


async def write(bus: Bus, caller: Caller, change: Callable[[Ledger], Sequence[Event]]) -> Recorded:
    """Commit the events if the journal has not changed meanwhile, or else decide again.

    A request that was already stored is not stored again.
    """
    while True:
        ledger = await read_ledger(bus)
        before = ledger.journal(bus.clock())
        if stored := ledger.requests.get(caller.request_id):
            return _recorded([stored], before, before)
        events = change(ledger)
        after = preview(ledger, events, bus.clock())
        if not events or await bus.commit(events, guards={JOURNAL_TRAIL: before.length}):
            return _recorded(events, before, after)


def changes(
    bus: Bus, caller: Caller, added: Sequence[Fill], removed: Sequence[str] = ()
) -> list[Event]:
    """The events for one change, each within the size limit. Commit them together."""
    size = _FILLS_PER_EVENT
    empty = JournalChanged(at=bus.clock(), by=caller.by, request_id=caller.request_id)
    if len(added) + len(removed) <= size:
        return (
            [replace(empty, added=tuple(added), removed=tuple(removed))] if added or removed else []
        )
    return [
        *(
            replace(empty, removed=tuple(removed[n : n + size]))
            for n in range(0, len(removed), size)
        ),
        *(replace(empty, added=tuple(added[n : n + size])) for n in range(0, len(added), size)),
    ]


def preview(ledger: Ledger, events: Sequence[Event], now: datetime) -> Journal:
    """The journal as it would be after these events."""
    trial = ledger.copy()
    trial.apply(event for event in events if JOURNAL_TRAIL in event.trails)
    return trial.journal(now)


async def recent_takes(bus: Bus, last: int | None = _RECENT_TAKES) -> list[DecisionMade]:
    return [e for e in await bus.trail(TAKES_TRAIL, last) if isinstance(e, DecisionMade)]


def link_to_takes(
    bus: Bus,
    caller: Caller,
    ledger: Ledger,
    added: Sequence[Fill],
    takes: Sequence[DecisionMade],
    removed: Sequence[str] = (),
) -> list[Fill]:
    """The added fills, with those that open a trade linked to the Take that they followed.

    A Take links to one trade, and to later fills only while that trade is open.
    """
    if not takes:
        return list(added)
    fills = {fill.id: fill for fill in added}
    journal = preview(ledger, changes(bus, caller, added, removed), bus.clock())
    used = {t.signal_id: t for t in journal.trades if t.signal_id and not t.is_summary}
    for trade in journal.trades_with(fills):
        entry = [fill for fill in trade.entry if fill.id in fills]
        if trade.signal_id or not entry:
            continue
        free = (
            take
            for take in takes
            if take.subject not in used or _is_missing_leg(take, used[take.subject], entry)
        )
        if take := followed_take(trade.entry, free):
            used.setdefault(take.subject, trade)
            fills |= {each.id: with_card(fills[each.id], take.card.signal) for each in entry}
    return list(fills.values())


def new_id(caller: Caller) -> str:
    return "f" + sha256(caller.request_id.encode()).hexdigest()[:8]


def _is_missing_leg(take: DecisionMade, trade: Trade, entry: Sequence[Fill]) -> bool:
    """Whether the fills are the rest of the card's spread, which the trader is legging into."""
    named = {leg.symbol for leg in suggested_legs([take])}
    return trade.open and all(fill.symbol in named for fill in entry)


async def _signal_for(bus: Bus, signal_id: str, symbol: str) -> Signal:
    if (signal := signal_in(await read_trail(bus, signal_id))) is None:
        raise UserError("that alert is not a trade idea, so it can have no fill")
    return signal


def _recorded(events: Sequence[Event], before: Journal, after: Journal) -> Recorded:
    changed = [event for event in events if isinstance(event, JournalChanged)]
    added = {fill.id: fill for event in changed for fill in event.added}
    ids = dict.fromkeys([*(each for event in changed for each in event.removed), *added])
    removed = [before.fills[each] for each in ids if each in before.fills and before is not after]
    touched = {trade.id for trade in (*before.trades_with(ids), *after.trades_with(ids))}
    touched |= {event.trade_id for event in events if isinstance(event, TradeNoted | StopMoved)}
    was_unmatched = set(before.unmatched)
    return Recorded(
        tuple(added.values()),
        tuple(removed),
        tuple(trade for trade in after.trades if trade.id in touched),
        tuple(fill for fill in after.unmatched if fill not in was_unmatched),
        tuple(
            trade
            for trade in before.trades
            if trade.is_summary and trade.id not in touched and not after.by_id.get(trade.id, None)
        ),
    )


def _line(fill: Fill) -> str:
    when = show_time(fill.at) if fill.has_time else show_date(new_york_date(fill.at))
    return f"{fill.id}: {describe_fill(fill)} ({when})."
