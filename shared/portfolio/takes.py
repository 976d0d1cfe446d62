"""The Takes that nothing shows as filled yet, and the legs that their cards suggested."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from shared.events.base import Event
from shared.events.book import Holding, TakeCleared
from shared.events.contexts import Position, Take
from shared.events.decisions import DecisionMade
from shared.formats.numbers import exact
from shared.portfolio.cards import followed_take, suggested_legs
from shared.portfolio.direction import direction_of
from shared.portfolio.file_holdings import file_holdings
from shared.portfolio.holdings import holding_of
from shared.portfolio.journal import Journal
from shared.portfolio.merge import JournalIndex
from shared.portfolio.symbols import instrument_of, symbol_of
from shared.trading.holding import hold_ends, hold_of

_hold_ends = lru_cache(maxsize=512)(hold_ends)  # Every card asks about the same Takes.


class Takes(NamedTuple):
    unfilled: list[Take]
    legs: list[Holding]  # Of the unfilled ones whose card gave a size.
    in_file: list[str]  # The ids of those that a new row of the positions file shows.


def sort_takes(
    events: Sequence[Event],
    index: JournalIndex,
    rows: Sequence[Holding],
    saved_at: datetime | None,
    now: datetime,
) -> Takes:
    """`events` are the Takes, oldest first, and those that were cleared."""
    cleared = {each.signal_id: each.reason for each in events if isinstance(each, TakeCleared)}
    found, free, ideas = Takes([], [], []), list(rows), set()
    for made in events:
        if not isinstance(made, DecisionMade) or cleared.get(made.subject) == "not_filled":
            continue
        signal = made.card.signal
        ends = _hold_ends(signal.asset, made.request.at, hold_of(signal))
        idea = signal.override.of or signal.id if signal.override else signal.id
        if ends <= now or idea in ideas:  # An alert and its review are one trade.
            continue
        ideas.add(idea)
        shown = _new_rows(made, free) if saved_at and saved_at >= made.card.made_at else []
        free = [row for row in free if row not in shown] if shown else free
        if made.subject in cleared or _is_filled(made, idea, index):
            continue
        if shown:
            found.in_file.append(made.subject)
        else:
            found.unfilled.append(replace(made.as_take(), asset=signal.asset, hold_ends=ends))
            found.legs.extend(
                replace(leg, source="take", signal_id=signal.id) for leg in _legs(made)
            )
    return found


def with_card_stops(
    holdings: Iterable[Holding], events: Iterable[Event], journal: Journal
) -> tuple[Holding, ...]:
    """Give the stop on its card to each holding whose stop was not moved."""
    trades = {trade.id: trade for trade in journal.open_trades}
    plans = {made.subject: made.card.plan for made in events if isinstance(made, DecisionMade)}

    def with_stop(holding: Holding) -> Holding:
        if holding.stop or not (plan := plans.get(holding.signal_id or "")):
            return holding
        trade = trades.get(holding.trade_id or "")
        stop = trade.after_splits(plan.stop, trade.opened_at)[0] if trade else plan.stop
        return replace(holding, stop=exact(stop))

    return tuple(map(with_stop, holdings))


def _is_filled(made: DecisionMade, idea: str, index: JournalIndex) -> bool:
    """By a fill that names its card, or by one with no card that was recorded before the click."""
    if not index.journal.signal_ids.isdisjoint((made.subject, idea)):
        return True
    ticker = instrument_of(symbol_of(made.card.signal)).ticker
    trades = index.journal.trades_of([ticker], since=made.card.made_at)
    return any(
        not trade.signal_id
        and trade.opened_at >= made.card.made_at
        and followed_take(trade.entry, [made])
        for trade in trades[-5:]
    )


def _new_rows(made: DecisionMade, rows: Sequence[Holding]) -> list[Holding]:
    """The rows on the Take's ticker and side that are new, or larger, since its card."""
    signal = made.card.signal
    rows = [row for row in rows if row.ticker == signal.ticker and not signal.foreign_venue]
    if not rows:
        return []
    listed = msgspec.convert(
        _stored(made, "facts", "exposure", "same_ticker") or (), list[Position]
    )
    before = {row.symbol: row.quantity for row in file_holdings(listed)}
    added = [
        replace(row, quantity=change)
        for row in rows
        if (change := row.quantity - before.get(row.symbol, 0)) * row.quantity > 0
    ]
    named = {(leg.symbol, leg.quantity > 0) for leg in suggested_legs([made])}
    ordered = [row for row in added if (row.symbol, row.quantity > 0) in named]
    if not ordered and direction_of(added) != signal.direction:
        return []
    symbols = {row.symbol for row in ordered or added}
    return [row for row in rows if row.symbol in symbols]


def _legs(made: DecisionMade) -> Iterable[Holding]:
    signal, plan = made.card.signal, made.card.plan
    if made.structure:
        contracts = _stored(made, "options", "contracts")
        legs = suggested_legs([made]) if contracts else []  # One of each, with no trail to go by.
        return [holding_of(leg.symbol, leg.quantity * contracts, leg.price) for leg in legs]
    if plan and plan.shares and not signal.foreign_venue:
        return [holding_of(signal.ticker, Decimal(plan.shares), exact(plan.entry))]
    return []


def _stored(made: DecisionMade, *path: str) -> Any:
    """A value from the Take's snapshot, which has the facts that its card was made from."""
    value: Any = made.snapshot and made.snapshot.reasoning_context
    for key in path:
        value = value and value.get(key)
    return value
