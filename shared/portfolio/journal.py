"""The journal at one moment. Each query decodes only the tickers and the pages that it needs."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cached_property, reduce
from operator import itemgetter

from msgspec.structs import replace

from shared.events.journal import Fill
from shared.portfolio.packed import Packed, Row, latest_rows, rows_in
from shared.portfolio.periods import Origins, Period, Traded, profit_by_day
from shared.portfolio.symbols import instrument_of
from shared.portfolio.trades import ZERO, Realisation, Trade

EARLIEST = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Journal:
    """Readers share it, so it must not be changed. Trades are listed oldest first.

    `trades`, `by_id` and `fills` decode the whole history.
    """

    length: int = 0  # Of the trail that it was folded from: the guard for a write.
    tickers: Mapping[str, Sequence[Period]] = field(default_factory=dict)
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
    def by_day(self) -> dict[date, Decimal]:
        """The profit realised on each New York date."""
        found = profit_by_day(self.open_or_lapsed)
        for period in self.periods_of(self.tickers):
            for day, profit in period.closed_by_day.value.items():
                found[day] = found.get(day, ZERO) + profit
        return found

    @cached_property
    def open_trades(self) -> tuple[Trade, ...]:
        return tuple(trade for trade in self.open_or_lapsed if trade.legs)

    @cached_property
    def open_or_lapsed(self) -> list[Trade]:
        return _in_order(row for rows in self._held.values() for row in rows)

    @cached_property
    def unmatched(self) -> tuple[Fill, ...]:
        """Closes with no opening. They count in no trade and no cash."""
        fills = (fill for each in self.periods_of(self.tickers) for fill in each.unmatched.value)
        return tuple(sorted(fills, key=lambda fill: (fill.at, fill.id)))

    @cached_property
    def signal_ids(self) -> frozenset[str]:
        """Every card that has a fill, and the alerts that those cards reviewed."""
        return frozenset().union(*(each.signal_ids.value for each in self.periods_of(self.tickers)))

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
        closed = sum((each.closed_profit_usd for each in self.periods_of(self.tickers)), ZERO)
        return sum((trade.profit_usd for trade in self.open_or_lapsed), closed)

    @cached_property
    def cash_usd(self) -> Decimal:
        """The net of all fills and fees."""
        return self.profit_usd - sum(trade.cost_usd for trade in self.open_trades)

    @property
    def trade_count(self) -> int:
        closed = sum(each.closed_count for each in self.periods_of(self.tickers))
        return closed + len(self.open_or_lapsed)

    def periods_of(self, tickers: Iterable[str]) -> list[Period]:
        return [each for name in tickers for each in self.tickers.get(name, ())]

    def fill_count(self, tickers: Iterable[str]) -> int:
        return sum(each.fill_count for each in self.periods_of(tickers))

    def fill(self, fill_id: str) -> Fill | None:
        for period in reversed(self.periods_of(self.tickers_of([fill_id]))):
            if row := period.fills_by_id.get(fill_id):
                return row[1]
        return None

    def trade(self, trade_id: str) -> Trade | None:
        trades = self._trades_in(lambda period: trade_id in period.trade_ids.value)
        return next((trade for trade in reversed(trades) if trade.id == trade_id), None)

    def traded(self, ticker: str, symbol: str) -> Traded | None:
        found = [t for each in self.periods_of([ticker]) if (t := each.traded.value.get(symbol))]
        return reduce(Traded.joined, found) if found else None

    def tickers_of(self, fill_ids: Iterable[str]) -> set[str]:
        return {origin[2] for each in fill_ids if (origin := self.origins.value.get(each))}

    def tickers_changed_since(self, earlier: "Journal") -> list[str]:
        names = {**earlier.tickers, **self.tickers}
        return [name for name in names if self.tickers.get(name) is not earlier.tickers.get(name)]

    def fills_of(self, tickers: Iterable[str]) -> list[Fill]:
        """In the order recorded."""
        rows = rows_in(page for each in self.periods_of(tickers) for page in each.fills)
        return [fill for _, fill in sorted(rows, key=itemgetter(0))]

    def trades_of(self, tickers: Iterable[str], since: datetime = EARLIEST) -> list[Trade]:
        """Trades that closed before `since` may be left out."""
        names = self.tickers.keys() & tickers
        pages = (page for each in self.periods_of(names) for page in each.closed)
        rows = rows_in(page for page in pages if page.last_at >= since)
        return _in_order([*rows, *(row for name in names for row in self._held[name])])

    def trades_with(self, fill_ids: Iterable[str]) -> list[Trade]:
        fills = {each: fill for each in fill_ids if (fill := self.fill(each))}
        since = min((fill.at for fill in fills.values()), default=EARLIEST)
        trades = self.trades_of(self.tickers_of(fills), since)
        return [trade for trade in trades if any(fill.id in fills for fill in trade.fills)]

    def trades_of_cards(self, *signal_ids: str) -> list[Trade]:
        """With those of their reviews."""
        wanted = set(signal_ids)
        trades = self._trades_in(lambda period: not wanted.isdisjoint(period.signal_ids.value))
        return [trade for trade in trades if wanted & {trade.signal_id, trade.review_of}]

    def latest_closed(
        self, count: int, time_of: Callable[[Trade], datetime] = lambda trade: trade.opened_at
    ) -> list[Trade]:
        """Ends with the `count` latest closed trades, and any that tie with them."""
        pages = [page for each in self.periods_of(self.tickers) for page in each.closed]
        lapsed = (row for rows in self._held.values() for row in rows if not row[1].legs)
        return sorted(_in_order([*latest_rows(pages, count, time_of), *lapsed]), key=time_of)

    def latest_fills(self, tickers: Iterable[str], count: int) -> list[Fill]:
        """Ends with the `count` latest, and any that tie with them."""
        pages = [page for each in self.periods_of(tickers) for page in each.fills]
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

    def _trades_in(self, is_wanted: Callable[[Period], bool]) -> list[Trade]:
        """Those that closed in such periods, and every open or lapsed one."""
        pages = (
            p for each in filter(is_wanted, self.periods_of(self.tickers)) for p in each.closed
        )
        return _in_order([*rows_in(pages), *(row for rows in self._held.values() for row in rows)])

    @cached_property
    def _expiries(self) -> list[datetime]:
        legs = (leg for trade in self.open_or_lapsed for leg in trade.legs + trade.lapsed)
        return sorted(at for leg in legs if (at := instrument_of(leg.symbol).settles_at))

    @cached_property
    def _held(self) -> dict[str, list[Row[Trade]]]:
        return {
            name: [(rank, _lapse(trade, self.at)) for rank, trade in periods[-1].held.value]
            for name, periods in self.tickers.items()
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
