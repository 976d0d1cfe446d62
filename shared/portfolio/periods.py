"""Folds one underlying's fills into periods, each ending on a day when it was flat.

No later fill can change such a period, so a new fill is folded with the last one alone.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from hashlib import sha256
from itertools import accumulate, count
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from shared.events.journal import Fill, StopMoved, TradeNoted
from shared.portfolio.fold import fold_fills
from shared.portfolio.packed import Packed, Page, Row, T, pages_of, rows_in
from shared.portfolio.summaries import fold_summaries
from shared.portfolio.trades import ZERO, Trade
from shared.trading.hours import new_york_date

MIN_PERIOD_FILLS = 200

# For each fill ever added: when it, or the fill that it replaced, was recorded, the id of a trade
# in which it is the first recorded, and its latest ticker.
Origins = dict[str, tuple[int, str, str]]
Annotations = dict[str, list[TradeNoted | StopMoved]]  # By trade.


class Traded(NamedTuple):
    most: Decimal  # The largest position that the journal ever had, long or short.
    last_at: datetime

    def joined(self, other: "Traded") -> "Traded":
        return Traded(max(self.most, other.most), max(self.last_at, other.last_at))


class Period(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    last_day: date
    fills: list[Page[Fill]]  # Ranked in the order recorded.
    closed: list[Page[Trade]]
    held: Packed[list[Row[Trade]]]  # Trades that their fills leave open, whatever has expired.
    unmatched: Packed[list[Fill]]
    trade_ids: Packed[set[str]]
    merged_ids: Packed[set[str]]  # Of trades that a later fill merged into one of these.
    signal_ids: Packed[set[str]]
    traded: Packed[dict[str, Traded]]  # By symbol.
    has_summary: bool
    fill_count: int
    closed_count: int
    closed_profit_usd: Decimal
    closed_by_day: Packed[dict[date, Decimal]]

    @cached_property
    def fills_by_id(self) -> dict[str, Row[Fill]]:
        return {row[1].id: row for row in rows_in(self.fills)}


def new_trade_id(fill_id: str) -> str:
    return "t" + sha256(fill_id.encode()).hexdigest()[:11]


def fold_periods(
    ticker: str,
    earlier: Sequence[Period],
    rows: Sequence[Row[Fill]],
    origins: Origins,
    annotations: Annotations,
) -> list[Period]:
    """All the ticker's periods. `rows` are its fills after the `earlier` ones."""
    fills = [fill for _, fill in sorted(rows, key=lambda row: (origins[row[1].id][0], row[0]))]
    positions, unmatched = fold_fills(fill for fill in fills if not fill.is_summary)
    own_trades, left, described = fold_summaries(positions, (f for f in fills if f.is_summary))
    positions += own_trades
    taken = {trade_id for each in earlier for trade_id in each.trade_ids.value}
    trades: list[Row[Trade]] = []
    merged: dict[str, list[str]] = {}
    openers = {fill.id: position for position in positions for fill in position.openings}
    for position in positions:
        # A sale that was entered before its purchase has already given the trade its id.
        own = (fill for fill in position.fills if openers.get(fill.id, position) is position)
        # So has the summary that its fills replaced.
        firsts = sorted({origins[f.id][:2] for f in (*own, *described.get(position, ()))})
        ids = [trade_id for _, trade_id in firsts if trade_id not in taken]
        spare = (new_trade_id(f"{position.entry[0].id}/{n}") for n in count())
        ids = ids or [next(each for each in spare if each not in taken)]
        trade = _annotate(position.as_trade(ids[0], ticker), ids, annotations)
        trades.append(((origins[trade.entry[0].id][0], len(taken)), trade))
        taken.add(trade.id)
        merged[trade.id] = ids[1:]
    ends = _last_days(fills, (trade for _, trade in trades))
    parts = zip(
        ends,
        _split(rows, ends, lambda row: row[1].at),
        _split(trades, ends, lambda row: row[1].opened_at),
        _split(unmatched + left, ends, lambda fill: fill.at),
        strict=True,
    )
    return [*earlier, *(_period(*part, merged) for part in parts)]


def _last_days(fills: Sequence[Fill], trades: Iterable[Trade]) -> list[date]:
    """The days on which periods end. A summary may describe any trade, so it leaves only one."""
    counts = Counter(new_york_date(fill.at) for fill in fills)
    if any(fill.is_summary for fill in fills):
        return [max(counts)]
    held_until: dict[date, date] = {}  # By the day of opening.
    for trade in trades:
        last = new_york_date(trade.closed_at) if trade.closed_at else date.max
        first = new_york_date(trade.opened_at)
        held_until[first] = max(last, held_until.get(first, last))
    ends, size, flat_from, days = [], 0, date.min, sorted(counts)
    for day in days[:-1]:
        size, flat_from = size + counts[day], max(flat_from, held_until.get(day, day))
        if size >= MIN_PERIOD_FILLS and flat_from <= day:
            ends.append(day)
            size = 0
    return ends + days[-1:]


def _split(items: Iterable[T], ends: list[date], time_of: Callable[[T], datetime]) -> list[list[T]]:
    parts: list[list[T]] = [[] for _ in ends]
    for item in items:
        parts[bisect_left(ends, new_york_date(time_of(item)))].append(item)
    return parts


def _period(
    last_day: date,
    fills: list[Row[Fill]],
    trades: list[Row[Trade]],
    unmatched: list[Fill],
    merged: dict[str, list[str]],
) -> Period:
    closed = [row for row in trades if not row[1].legs]
    cards = {each for _, f in fills if f.signal_id for each in (f.signal_id, f.review_of) if each}
    return Period(
        last_day=last_day,
        fills=pages_of(fills, lambda fill: fill.at),
        closed=pages_of(closed, lambda trade: trade.closed_at or trade.opened_at),
        held=Packed.of([row for row in trades if row[1].legs]),
        unmatched=Packed.of(unmatched),
        trade_ids=Packed.of({trade.id for _, trade in trades}),
        merged_ids=Packed.of({each for _, trade in trades for each in merged[trade.id]}),
        signal_ids=Packed.of(cards),
        traded=Packed.of(_by_symbol(trade for _, trade in trades)),
        has_summary=any(fill.is_summary for _, fill in fills),
        fill_count=len(fills),
        closed_count=len(closed),
        closed_profit_usd=sum((trade.profit_usd for _, trade in closed), ZERO),
        closed_by_day=Packed.of(profit_by_day(trade for _, trade in closed)),
    )


def profit_by_day(trades: Iterable[Trade]) -> dict[date, Decimal]:
    """What they realised on each New York date."""
    found = defaultdict[date, Decimal](Decimal)
    for trade in trades:
        for each in trade.realisations:
            found[new_york_date(each.at)] += each.profit_usd
    return dict(found)


def _annotate(trade: Trade, ids: list[str], annotations: Annotations) -> Trade:
    """Apply notes and stops, including those of trades that a later fill merged into it."""
    events = [event for each in ids for event in annotations.get(each, ())]
    for event in sorted(events, key=lambda event: event.at):
        if isinstance(event, StopMoved):
            trade = replace(trade, moves=(*trade.moves, event))
        else:
            note = trade.note if event.note is None else event.note
            trade = replace(trade, note=note, tags=trade.tags if event.tags is None else event.tags)
    return trade


def _by_symbol(trades: Iterable[Trade]) -> dict[str, Traded]:
    found: dict[str, Traded] = {}
    for trade in trades:
        for symbol in {fill.symbol for fill in trade.fills}:
            fills = [fill for fill in trade.fills if fill.symbol == symbol]
            new = Traded(max(map(abs, accumulate(f.quantity for f in fills))), fills[-1].at)
            found[symbol] = new.joined(found.get(symbol, new))
    return found
