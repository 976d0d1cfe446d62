"""The journal: its events folded into fills and trades. Only changed tickers are folded again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from shared.events.base import Event
from shared.events.journal import Fill, JournalChanged, JournalEvent, StopMoved, TradeNoted
from shared.portfolio.fold import fold_fills
from shared.portfolio.summaries import fold_summaries
from shared.portfolio.symbols import instrument_of
from shared.portfolio.trades import ZERO, Realisation, Trade


@dataclass(frozen=True)
class Journal:
    """The journal at one moment. Readers share it, so it must not be changed."""

    length: int = 0  # Of the trail that it was folded from: the guard for a write.
    fills: Mapping[str, Fill] = field(default_factory=dict)  # By id, in the order recorded.
    trades: tuple[Trade, ...] = ()  # Oldest first.
    unmatched: tuple[Fill, ...] = ()  # Closes with no opening. They count in no trade and no cash.
    unconfirmed: frozenset[str] = frozenset()  # The ids of fills that an assistant last wrote.

    @cached_property
    def open_trades(self) -> tuple[Trade, ...]:
        return tuple(trade for trade in self.trades if trade.legs)

    @cached_property
    def by_id(self) -> dict[str, Trade]:
        return {trade.id: trade for trade in self.trades}

    @cached_property
    def signal_ids(self) -> frozenset[str]:
        """Every card that has a fill, and the alerts that those cards reviewed."""
        linked = (fill for fill in self.fills.values() if fill.signal_id)
        return frozenset(each for f in linked for each in (f.signal_id, f.review_of) if each)

    @cached_property
    def holdings(self) -> dict[str, Decimal]:
        """The net quantity of each symbol. A summary of an unnamed option is left out."""
        held: dict[str, Decimal] = defaultdict(Decimal)
        for trade in self.open_trades:
            for leg in trade.legs:
                if not trade.is_summary or trade.is_future or leg.multiplier == 1:
                    held[leg.symbol] += leg.quantity
        return {symbol: held[symbol] for symbol in sorted(held) if held[symbol]}

    @cached_property
    def cash_usd(self) -> Decimal:
        """The net of all fills and fees."""
        return sum((trade.profit_usd - trade.cost_usd for trade in self.trades), ZERO)

    @cached_property
    def realisations(self) -> tuple[Realisation, ...]:
        """Of all trades, oldest first."""
        every = (each for trade in self.trades for each in trade.realisations)
        return tuple(sorted(every, key=lambda each: each.at))

    @cached_property
    def _lapses(self) -> list[tuple[datetime, Trade]]:
        lapsed = (trade for trade in self.trades if trade.lapsed)
        return [(max(each.at for each in t.realisations if each.is_assumed), t) for t in lapsed]

    def recently_lapsed(self, now: datetime) -> list[Trade]:
        """The trades with an option that expired in the past week, and has no closing fill."""
        return [trade for at, trade in self._lapses if now - at < timedelta(days=7)]

    def trades_with(self, fill_ids: Iterable[str]) -> list[Trade]:
        wanted = set(fill_ids)
        return [trade for trade in self.trades if any(fill.id in wanted for fill in trade.fills)]


class _Folded(NamedTuple):
    trades: list[Trade]
    unmatched: list[Fill]


class Ledger:
    """Takes the journal's events in order, and gives the `Journal` that they amount to."""

    def __init__(self) -> None:
        self.length = 0
        self.requests: dict[str, JournalEvent] = {}
        self.ever_added: dict[str, Fill] = {}  # As first recorded, even if changed or removed.
        self.fills: dict[str, Fill] = {}
        self._unconfirmed: set[str] = set()
        self._by_ticker: dict[str, dict[str, Fill]] = defaultdict(dict)
        # For each fill: when it, or the fill that it replaced, was recorded, and the id of a
        # trade in which it is the first recorded.
        self._origins: dict[str, tuple[int, str]] = {}
        self._annotations: dict[str, list[TradeNoted | StopMoved]] = defaultdict(list)
        self._folded: dict[str, _Folded] = {}
        self._journal: Journal | None = None
        self._valid: tuple[datetime | None, datetime | None] = (None, None)

    def copy(self) -> "Ledger":
        other = Ledger()
        other.length, other.ever_added = self.length, dict(self.ever_added)
        other.fills, other._origins = dict(self.fills), dict(self._origins)
        other._by_ticker.update((key, dict(each)) for key, each in self._by_ticker.items())
        other._annotations.update((key, list(each)) for key, each in self._annotations.items())
        other._folded, other._unconfirmed = dict(self._folded), set(self._unconfirmed)
        return other

    def apply(self, events: Iterable[Event], length: int | None = None) -> None:
        """`length` is the trail's, if it is not just one more for each event."""
        for event in events:
            self.length += 1
            if isinstance(event, JournalChanged):
                self._change(event)
            elif isinstance(event, TradeNoted | StopMoved):
                self._annotations[event.trade_id].append(event)
                for ticker, folded in list(self._folded.items()):
                    if any(trade.id == event.trade_id for trade in folded.trades):
                        del self._folded[ticker]
            if isinstance(event, JournalEvent) and event.request_id:
                self.requests[event.request_id] = event
        self.length = self.length if length is None else length
        self._journal = None

    def _change(self, event: JournalChanged) -> None:
        for fill_id in (*event.removed, *(fill.id for fill in event.added)):
            self._unconfirmed.discard(fill_id)
            if old := self.fills.pop(fill_id, None):
                ticker = instrument_of(old.symbol).ticker
                del self._by_ticker[ticker][fill_id]
                self._folded.pop(ticker, None)
        if event.by.surface == "assistant":
            self._unconfirmed.update(fill.id for fill in event.added)
        for fill in event.added:
            ticker = instrument_of(fill.symbol).ticker
            self.fills[fill.id] = self._by_ticker[ticker][fill.id] = fill
            self._folded.pop(ticker, None)
            if fill.id not in self._origins:
                self.ever_added[fill.id] = fill
                own = (len(self._origins), _trade_id(fill.id))
                self._origins[fill.id] = self._origins.get(fill.replaces or "", own)
        for kept, derived in event.kept_ids.items():
            self._origins |= {f: (n, kept) for f, (n, t) in self._origins.items() if t == derived}

    def journal(self, now: datetime) -> Journal:
        since, until = self._valid
        if self._journal and (not since or since <= now) and (not until or now < until):
            return self._journal
        for ticker in self._by_ticker.keys() - self._folded.keys():
            self._folded[ticker] = self._fold(ticker)
        trades = [trade for folded in self._folded.values() for trade in folded.trades]
        expiries = [
            at for t in trades for leg in t.legs if (at := instrument_of(leg.symbol).settles_at)
        ]
        self._valid = (
            max((at for at in expiries if at <= now), default=None),
            min((at for at in expiries if at > now), default=None),
        )
        trades = [_lapse(trade, now) if trade.legs else trade for trade in trades]
        trades.sort(key=lambda trade: (trade.opened_at, self._origins[trade.entry[0].id][0]))
        unmatched = [fill for folded in self._folded.values() for fill in folded.unmatched]
        unmatched.sort(key=lambda fill: (fill.at, fill.id))
        self._journal = Journal(
            self.length,
            dict(self.fills),
            tuple(trades),
            tuple(unmatched),
            frozenset(self._unconfirmed),
        )
        return self._journal

    def _fold(self, ticker: str) -> _Folded:
        fills = sorted(self._by_ticker[ticker].values(), key=lambda f: self._origins[f.id][0])
        positions, unmatched = fold_fills(fill for fill in fills if not fill.is_summary)
        own_trades, left, described = fold_summaries(positions, (f for f in fills if f.is_summary))
        positions, unmatched = positions + own_trades, unmatched + left
        trades: dict[str, Trade] = {}
        openers = {fill.id: position for position in positions for fill in position.openings}
        for position in positions:
            # A sale that was entered before its purchase has already given the trade its id.
            own = (fill for fill in position.fills if openers.get(fill.id, position) is position)
            # So has the summary that its fills replaced.
            origins = sorted({self._origins[f.id] for f in (*own, *described.get(position, ()))})
            ids = [trade_id for _, trade_id in origins if trade_id not in trades]
            spare = (_trade_id(f"{position.entry[0].id}/{n}") for n in count())
            ids = ids or [next(each for each in spare if each not in trades)]
            trades[ids[0]] = self._annotate(position.as_trade(ids[0], ticker), ids)
        return _Folded(list(trades.values()), unmatched)

    def _annotate(self, trade: Trade, ids: list[str]) -> Trade:
        """Apply notes and stops, including those of trades that a later fill merged into it."""
        events = [event for each in ids for event in self._annotations.get(each, ())]
        for event in sorted(events, key=lambda event: event.at):
            if isinstance(event, StopMoved):
                trade = replace(trade, moves=(*trade.moves, event))
            else:
                note = trade.note if event.note is None else event.note
                trade = replace(
                    trade, note=note, tags=trade.tags if event.tags is None else event.tags
                )
        return trade


def _trade_id(fill_id: str) -> str:
    return "t" + sha256(fill_id.encode()).hexdigest()[:11]


def _lapse(trade: Trade, now: datetime) -> Trade:
    """Close the options that are past their expiry, as worthless, and mark that as assumed."""
    ends = [(instrument_of(leg.symbol).settles_at, leg) for leg in trade.legs]
    if not (over := [(max(at, trade.opened_at), leg) for at, leg in ends if at and at <= now]):
        return trade
    assumed = [Realisation(at, -leg.cost_usd, is_assumed=True) for at, leg in over]
    realisations = sorted((*trade.realisations, *assumed), key=lambda each: each.at)
    lapsed = tuple(leg for _, leg in over)
    legs = tuple(leg for leg in trade.legs if leg not in lapsed)
    return replace(
        trade,
        legs=legs,
        lapsed=lapsed,
        realisations=tuple(realisations),
        profit_usd=trade.profit_usd + sum(each.profit_usd for each in assumed),
        closed_at=None if legs else realisations[-1].at,
    )
