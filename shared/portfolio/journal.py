"""The journal at one moment. Each query decodes only the tickers and the pages that it needs."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from operator import itemgetter

from msgspec.structs import replace

from shared.events.journal import Fill
from shared.portfolio.packed import Packed, Row, latest_rows, rows_in
from shared.portfolio.symbols import instrument_of
from shared.portfolio.ticker_journal import Origins, TickerJournal
from shared.portfolio.trades import ZERO, Realisation, Trade

EARLIEST = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Journal:
    """Readers share it, so it must not be changed. Trades are listed oldest first.

    `trades`, `by_id`, `fills` and `realisations` decode the whole history.
    """

    length: int = 0  # Of the trail that it was folded from: the guard for a write.
    tickers: Mapping[str, TickerJournal] = field(default_factory=dict)
    origins: Packed[Origins] = field(default_factory=lambda: Packed.of({}))
    unconfirmed: frozenset[str] = frozenset()  # The ids of fills that an assistant last wrote.
    at: datetime = EARLIEST  # Options that had expired by then have lapsed.

    @cached_property
    def fills(self) -> dict[str, Fill]:
        """By id, in the order recorded."""
        return {fill.id: fill for fill in self.fills_of(self.tickers)}

    @cached_property
    def trades(self) -> tuple[Trade, ...]:
        return tuple(self.trades_of(self.tickers))

    @cached_property
    def by_id(self) -> dict[str, Trade]:
        return {trade.id: trade for trade in self.trades}

    @cached_property
    def realisations(self) -> tuple[Realisation, ...]:
        """Of all trades, oldest first."""
        every = (each for trade in self.trades for each in trade.realisations)
        return tuple(sorted(every, key=lambda each: each.at))

    @cached_property
    def open_trades(self) -> tuple[Trade, ...]:
        return tuple(trade for trade in self.open_or_lapsed if trade.legs)

    @cached_property
    def open_or_lapsed(self) -> list[Trade]:
        return _in_order(row for rows in self._held.values() for row in rows)

    @cached_property
    def unmatched(self) -> tuple[Fill, ...]:
        """Closes with no opening. They count in no trade and no cash."""
        fills = (fill for each in self.tickers.values() for fill in each.unmatched.value)
        return tuple(sorted(fills, key=lambda fill: (fill.at, fill.id)))

    @cached_property
    def signal_ids(self) -> frozenset[str]:
        """Every card that has a fill, and the alerts that those cards reviewed."""
        return frozenset().union(*(each.signal_ids.value for each in self.tickers.values()))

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
    def profit_usd(self) -> Decimal:
        """Realised by all trades, after fees."""
        closed = sum((each.closed_profit_usd for each in self.tickers.values()), ZERO)
        return sum((trade.profit_usd for trade in self.open_or_lapsed), closed)

    @cached_property
    def cash_usd(self) -> Decimal:
        """The net of all fills and fees."""
        return self.profit_usd - sum(trade.cost_usd for trade in self.open_trades)

    @property
    def trade_count(self) -> int:
        return len(self.open_or_lapsed) + sum(each.closed_count for each in self.tickers.values())

    def fill(self, fill_id: str) -> Fill | None:
        found = (self.tickers[each].fills_by_id.get(fill_id) for each in self.tickers_of([fill_id]))
        return row[1] if (row := next(found, None)) else None

    def trade(self, trade_id: str) -> Trade | None:
        tickers = (name for name, each in self.tickers.items() if trade_id in each.trade_ids.value)
        return next((t for t in reversed(self.trades_of(tickers)) if t.id == trade_id), None)

    def tickers_of(self, fill_ids: Iterable[str]) -> set[str]:
        found = (self.origins.value.get(each) for each in fill_ids)
        return {origin[2] for origin in found if origin and origin[2] in self.tickers}

    def tickers_of_cards(self, signal_ids: set[str]) -> set[str]:
        return {name for name, each in self.tickers.items() if signal_ids & each.signal_ids.value}

    def tickers_changed_since(self, earlier: "Journal") -> list[str]:
        names = {**earlier.tickers, **self.tickers}
        return [name for name in names if self.tickers.get(name) is not earlier.tickers.get(name)]

    def fills_of(self, tickers: Iterable[str]) -> list[Fill]:
        """In the order recorded."""
        known = (self.tickers[name] for name in tickers if name in self.tickers)
        rows = rows_in(page for each in known for page in each.fills)
        return [fill for _, fill in sorted(rows, key=itemgetter(0))]

    def trades_of(self, tickers: Iterable[str], since: datetime = EARLIEST) -> list[Trade]:
        """Trades that closed before `since` may be left out."""
        rows: list[Row[Trade]] = []
        for name in self.tickers.keys() & tickers:
            pages = (page for page in self.tickers[name].closed if page.last_at >= since)
            rows += (*rows_in(pages), *self._held[name])
        return _in_order(rows)

    def trades_with(self, fill_ids: Iterable[str]) -> list[Trade]:
        wanted = set(fill_ids)
        trades = self.trades_of(self.tickers_of(wanted))
        return [trade for trade in trades if any(fill.id in wanted for fill in trade.fills)]

    def trades_of_card(self, signal_id: str) -> list[Trade]:
        """With those of its reviews."""
        trades = self.trades_of(self.tickers_of_cards({signal_id}))
        return [t for t in trades if signal_id in (t.signal_id, t.review_of)]

    def latest_closed(self, count: int) -> list[Trade]:
        """Ends with the `count` closed trades that opened last, and any that tie with them."""
        pages = [page for each in self.tickers.values() for page in each.closed]
        lapsed = (row for rows in self._held.values() for row in rows if not row[1].legs)
        return _in_order([*latest_rows(pages, count, lambda t: t.opened_at), *lapsed])

    def latest_fills(self, tickers: Iterable[str], count: int) -> list[Fill]:
        """Ends with the `count` latest, and any that tie with them."""
        pages = [page for name in tickers for page in self.tickers[name].fills]
        rows = latest_rows(pages, count, lambda fill: fill.at)
        return [fill for _, fill in sorted(rows, key=lambda row: (row[1].at, row[0]))]

    def recently_lapsed(self, now: datetime) -> list[Trade]:
        """The trades with an option that expired in the past week, and has no closing fill."""
        return [trade for at, trade in self._lapses if now - at < timedelta(days=7)]

    @cached_property
    def _lapses(self) -> list[tuple[datetime, Trade]]:
        lapsed = (trade for trade in self.open_or_lapsed if trade.lapsed)
        return [(max(each.at for each in t.realisations if each.is_assumed), t) for t in lapsed]

    def is_current_at(self, now: datetime) -> bool:
        """Whether no option expires between its own time and `now`."""
        return bisect_right(self._expiries, now) == bisect_right(self._expiries, self.at)

    @cached_property
    def _expiries(self) -> list[datetime]:
        legs = (leg for trade in self.open_or_lapsed for leg in trade.legs + trade.lapsed)
        return sorted(at for leg in legs if (at := instrument_of(leg.symbol).settles_at))

    @cached_property
    def _held(self) -> dict[str, list[Row[Trade]]]:
        return {
            name: [(rank, _lapse(trade, self.at)) for rank, trade in each.held.value]
            for name, each in self.tickers.items()
        }


def _in_order(rows: Iterable[Row[Trade]]) -> list[Trade]:
    return [t for _, t in sorted(rows, key=lambda row: (row[1].opened_at, row[0], row[1].ticker))]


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
