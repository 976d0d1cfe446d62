"""What every write to the journal uses: the guarded commit, links to Takes, and its report."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from shared.api.requests import Caller
from shared.bus import Bus
from shared.events.base import Event
from shared.events.decisions import TAKES_TRAIL, DecisionMade
from shared.events.journal import JOURNAL_TRAIL, Fill, JournalChanged, StopMoved, TradeNoted
from shared.portfolio.brokers.hand_entries import possible_doubles
from shared.portfolio.cards import family_of, followed_take, suggested_legs, with_card
from shared.portfolio.journal import Journal, Ledger
from shared.portfolio.orders import orders_of
from shared.portfolio.summaries import is_reentry
from shared.portfolio.symbols import instrument_of, show_symbol, symbol_of
from shared.portfolio.trades import Trade
from shared.store.journal import read_ledger
from shared.views.journal_text import describe_trade, fill_line

_FILLS_PER_EVENT = 500
_RECENT_TAKES = 200


class Recorded(NamedTuple):
    """What a command did."""

    added: tuple[Fill, ...]
    removed: tuple[Fill, ...]  # Including the old version of a corrected fill.
    trades: tuple[Trade, ...]  # Those that it touched, as they are now.
    unmatched: tuple[Fill, ...] = ()  # Closes that it left with no opening.
    replaced: tuple[Fill, ...] = ()  # Those from `committee fill` that no longer count.
    is_resend: bool = False  # The request was already stored, so nothing was added again.

    @property
    def lines(self) -> list[str]:
        """For the trader, in plain text."""
        done = "Already recorded" if self.is_resend else "Recorded"
        verb = "Replaces" if self.added else "Removed"
        return [
            *(f"{done} {fill_line(fill)}" for fill in self.added),
            *_cash_line(self.added),
            *(f"{verb} {fill_line(fill)}" for fill in self.removed),
            *(f"Replaces {fill_line(fill)}" for fill in self.replaced),
            *map(describe_trade, self.trades),
            *_short_sale_line(self.added, self.trades),
            *_double_line(self.added, self.trades),
            *_uncounted_line(self.added, self.trades),
            *(f"Not counted, as it has no opening: {fill_line(fill)}" for fill in self.unmatched),
        ]


async def write(bus: Bus, caller: Caller, change: Callable[[Ledger], Sequence[Event]]) -> Recorded:
    """Commit the events if the journal has not changed meanwhile, or else decide again.

    A request that was already stored is not stored again.
    """
    while True:
        ledger = await read_ledger(bus)
        before = ledger.journal(bus.clock())
        if stored := ledger.requests.get(caller.request_id):
            return _recorded([stored], before, before)._replace(is_resend=True)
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
    summaries = {t.entry[0].idea_id: t for t in journal.trades if t.is_summary}
    by_ticker = defaultdict(list)
    for take in takes:
        by_ticker[family_of(symbol_of(take.card.signal))].append(take)
    for trade in journal.trades_with(fills):
        if not (candidates := by_ticker.get(family_of(trade.entry[0].symbol))):
            continue
        later = [f for f in trade.openings if f.kind == "trade" and f not in trade.entry]
        for order in (trade.entry, *(each.fills for each in orders_of(later))):
            new = [fill for fill in order if fill.id in fills]
            if not new or any(fill.signal_id or fill.kind != "trade" for fill in order):
                continue
            free = (
                take
                for take in candidates
                if take.subject not in used or _is_missing_leg(take, used[take.subject], new)
            )
            if take := followed_take(order, free):
                summary = summaries.get(with_card(new[0], take.card.signal).idea_id)
                if summary and is_reentry(order, summary):
                    continue
                used.setdefault(take.subject, trade)
                fills |= {each.id: with_card(fills[each.id], take.card.signal) for each in new}
    return list(fills.values())


def replaced_summaries(before: Journal, after: Journal) -> list[Fill]:
    """The fills from `committee fill` that counted before a change, and no longer do."""
    if not (summaries := [fill for fill in before.fills.values() if fill.is_summary]):
        return []
    was, now = ({f.id for t in each.trades for f in t.fills} for each in (before, after))
    return [fill for fill in summaries if fill.id in was and fill.id not in now]


def new_id(caller: Caller) -> str:
    return "f" + sha256(caller.request_id.encode()).hexdigest()[:11]


def _is_missing_leg(take: DecisionMade, trade: Trade, entry: Sequence[Fill]) -> bool:
    """Whether the fills are the rest of the card's spread, which the trader is legging into."""
    named = {leg.symbol for leg in suggested_legs([take])}
    return trade.open and all(fill.symbol in named for fill in entry)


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
        tuple(fill for fill in replaced_summaries(before, after) if fill.id not in ids),
    )


def _cash_line(fills: Sequence[Fill]) -> list[str]:
    """The dollars make a mistyped price or quantity plain. A future costs only its margin."""
    cash = sum(fill.cash_usd for fill in fills)
    if not cash or any(fill.is_summary or instrument_of(fill.symbol).is_future for fill in fills):
        return []
    return [f"You {'received' if cash > 0 else 'paid'} ${abs(cash):,.2f}, after fees."]


def _short_sale_line(added: Sequence[Fill], trades: Sequence[Trade]) -> list[str]:
    """A sale of what is not held opens a short, but its purchase may only be missing."""
    sales = {f.id for f in added if f.quantity < 0 and f.kind == "trade" and f.effect == "unknown"}
    return [
        f"This opened a short position in {show_symbol(trade.entry[0].symbol)}. If you sold what "
        "you owned, record its purchase too, with its date."
        for trade in trades
        if trade.open and len(trade.entry) == 1 and trade.entry[0].id in sales
    ]


def _double_line(added: Sequence[Fill], trades: Sequence[Trade]) -> list[str]:
    imported = (fill for trade in trades for fill in trade.fills if fill.broker)
    entered = [fill for fill in added if not fill.broker]
    return [
        f"An imported fill resembles {fill.id}. If they are the same, remove this one."
        for fill in possible_doubles(entered, imported)
    ]


def _uncounted_line(added: Sequence[Fill], trades: Sequence[Trade]) -> list[str]:
    counted = {fill.id for trade in trades for fill in trade.fills}
    if any(fill.is_summary for fill in added) and counted.isdisjoint(fill.id for fill in added):
        return ["Not counted, as the journal has this trade's real fills."]
    return []
