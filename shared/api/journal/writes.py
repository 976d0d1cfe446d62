"""What every write to the journal uses: the guarded commit, and links to Takes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from hashlib import sha256

from msgspec.structs import replace

from shared.api.journal.report import Recorded, report_of
from shared.api.requests import Caller
from shared.bus import Bus
from shared.events.base import Event
from shared.events.decisions import TAKES_TRAIL, DecisionMade
from shared.events.journal import JOURNAL_TRAIL, Fill, JournalChanged
from shared.portfolio.cards import family_of, followed_take, suggested_legs, with_card
from shared.portfolio.journal import Journal
from shared.portfolio.ledger import Ledger
from shared.portfolio.orders import orders_of
from shared.portfolio.summaries import is_reentry
from shared.portfolio.symbols import symbol_of
from shared.portfolio.trades import Trade
from shared.store.journal import read_ledger, read_requests

_FILLS_PER_EVENT = 500
_RECENT_TAKES = 200


async def write(bus: Bus, caller: Caller, change: Callable[[Ledger], Sequence[Event]]) -> Recorded:
    """Commit the events if the journal has not changed meanwhile, or else decide again.

    A request that was already stored is not stored again.
    """
    while True:
        ledger = await read_ledger(bus)
        before = ledger.journal(bus.clock())
        if ledger.has_request(caller.request_id):
            stored = (await read_requests(bus)).get(caller.request_id)
            return report_of([stored] if stored else [], before, before)._replace(is_resend=True)
        events = change(ledger)
        after = preview(ledger, events, bus.clock())
        if caller.check_change:
            caller.check_change(before, after)
        if not events or await bus.commit(events, guards={JOURNAL_TRAIL: before.length}):
            return report_of(events, before, after)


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
    families, by_ticker = {family_of(fill.symbol) for fill in added}, defaultdict(list)
    for each in takes:
        if (family := family_of(symbol_of(each.card.signal))) in families:
            by_ticker[family].append(each)
    if not by_ticker:
        return list(added)
    fills = {fill.id: fill for fill in added}
    journal = preview(ledger, changes(bus, caller, added, removed), bus.clock())
    linked = (with_card(added[0], t.card.signal) for each in by_ticker.values() for t in each)
    ideas = {fill.idea_id for fill in linked if fill.idea_id}
    trades = journal.trades_of_cards(*ideas)
    used = {t.signal_id: t for t in trades if t.signal_id and not t.is_summary}
    summaries = {t.entry[0].idea_id: t for t in trades if t.is_summary}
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
                if summary and is_reentry(order, summary.fills):
                    continue
                used.setdefault(take.subject, trade)
                fills |= {each.id: with_card(fills[each.id], take.card.signal) for each in new}
    return list(fills.values())


def new_id(caller: Caller) -> str:
    return "f" + sha256(caller.request_id.encode()).hexdigest()[:11]


def _is_missing_leg(take: DecisionMade, trade: Trade, entry: Sequence[Fill]) -> bool:
    """Whether the fills are the rest of the card's spread, which the trader is legging into."""
    named = {leg.symbol for leg in suggested_legs([take])}
    return trade.open and all(fill.symbol in named for fill in entry)
