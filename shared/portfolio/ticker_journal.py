"""One underlying's part of the journal, folded. What grows with history is packed."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from hashlib import sha256
from itertools import accumulate, count
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from shared.events.journal import Fill, StopMoved, TradeNoted
from shared.portfolio.fold import fold_fills
from shared.portfolio.packed import Packed, Page, Row, pages_of, rows_in
from shared.portfolio.summaries import fold_summaries
from shared.portfolio.trades import ZERO, Trade

# For each fill ever added: when it, or the fill that it replaced, was recorded, the id of a trade
# in which it is the first recorded, and its latest ticker.
Origins = dict[str, tuple[int, str, str]]
Annotations = dict[str, list[TradeNoted | StopMoved]]  # By trade.


class Traded(NamedTuple):
    most: Decimal  # The largest position that the journal ever had, long or short.
    last_at: datetime


class TickerJournal(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    fills: list[Page[Fill]]  # Ranked in the order recorded.
    closed: list[Page[Trade]]
    held: Packed[list[Row[Trade]]]  # Trades that their fills leave open, whatever has expired.
    unmatched: Packed[list[Fill]]
    trade_ids: Packed[set[str]]  # With those of trades that a later fill merged into another.
    signal_ids: Packed[set[str]]
    traded: Packed[dict[str, Traded]]  # By symbol.
    fill_count: int
    closed_count: int
    closed_profit_usd: Decimal

    @cached_property
    def fills_by_id(self) -> dict[str, Row[Fill]]:
        return {row[1].id: row for row in rows_in(self.fills)}


def new_trade_id(fill_id: str) -> str:
    return "t" + sha256(fill_id.encode()).hexdigest()[:11]


def fold_ticker(
    ticker: str, rows: Sequence[Row[Fill]], origins: Origins, annotations: Annotations
) -> TickerJournal:
    fills = [fill for _, fill in sorted(rows, key=lambda row: (origins[row[1].id][0], row[0]))]
    positions, unmatched = fold_fills(fill for fill in fills if not fill.is_summary)
    own_trades, left, described = fold_summaries(positions, (f for f in fills if f.is_summary))
    positions += own_trades
    trades: dict[str, Trade] = {}
    every_id: set[str] = set()
    openers = {fill.id: position for position in positions for fill in position.openings}
    for position in positions:
        # A sale that was entered before its purchase has already given the trade its id.
        own = (fill for fill in position.fills if openers.get(fill.id, position) is position)
        # So has the summary that its fills replaced.
        firsts = sorted({origins[f.id][:2] for f in (*own, *described.get(position, ()))})
        ids = [trade_id for _, trade_id in firsts if trade_id not in trades]
        spare = (new_trade_id(f"{position.entry[0].id}/{n}") for n in count())
        ids = ids or [next(each for each in spare if each not in trades)]
        trades[ids[0]] = _annotate(position.as_trade(ids[0], ticker), ids, annotations)
        every_id.update(ids)
    ranked: list[Row[Trade]] = [
        ((origins[trade.entry[0].id][0], n), trade) for n, trade in enumerate(trades.values())
    ]
    closed = [row for row in ranked if not row[1].legs]
    cards = {each for f in fills if f.signal_id for each in (f.signal_id, f.review_of) if each}
    return TickerJournal(
        fills=pages_of(rows, lambda fill: fill.at),
        closed=pages_of(closed, lambda trade: max(fill.at for fill in trade.fills)),
        held=Packed.of([row for row in ranked if row[1].legs]),
        unmatched=Packed.of(unmatched + left),
        trade_ids=Packed.of(every_id),
        signal_ids=Packed.of(cards),
        traded=Packed.of(_by_symbol(trades.values())),
        fill_count=len(fills),
        closed_count=len(closed),
        closed_profit_usd=sum((trade.profit_usd for _, trade in closed), ZERO),
    )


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
            if old := found.get(symbol):
                new = Traded(max(new.most, old.most), max(new.last_at, old.last_at))
            found[symbol] = new
    return found
