"""The monitor's market reads, rationed so that they stay within a remote source's limits."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from services.monitor.decide import is_price_settled
from services.monitor.followed import Followed
from shared.events.book import Holding
from shared.events.contexts import Catalyst
from shared.market.deadlines import WARM_UP_SECONDS, NoAnswer, ask
from shared.market.marks import read_marks
from shared.market.priority import reading_for
from shared.market.source import Bar, BarWindow, Market
from shared.portfolio.valuation import Marks

MAX_READS = 10  # Of bars and calendars, in a minute. Those read longest ago go first.
_READS_AT_ONCE = 2  # Leaves the source free for the price at a click.
_WAIT_SECONDS = 10
_RECENT_BARS = timedelta(minutes=5)
_LONGEST_INTRADAY = timedelta(hours=1)
_WHILE_CLOSED = timedelta(hours=1)
_RARELY = timedelta(hours=6)  # Minute bars reach back three sessions, so nothing is missed.


class _Read(NamedTuple):
    fetch: Callable[[], Coroutine[Any, Any, list[Any]]]
    max_age: timedelta


class _Answer(NamedTuple):
    at: datetime
    values: list[Any]
    failures: int  # In a row.
    problem: str | None


class Prices:
    """It only caches: a new one, after a restart, reads the bars since each entry again."""

    def __init__(self, market: Market, *, is_remote: bool = False) -> None:
        self.market, self._is_remote = market, is_remote
        self._answers: dict[Hashable, _Answer] = {}
        self._first_look: datetime | None = None
        self._other_coins: set[str] = set()  # Tickers whose bars are not of the coin held.
        self._closing: tuple[list[Holding], datetime, Marks] | None = None

    async def marks(self, trades: Sequence[Followed], now: datetime) -> Marks:
        """Every underlying and option, in batches."""
        with reading_for("card"):  # Or cards and their charts could use up a stop's request.
            marks = await self._marks(trades, now)
        self._other_coins = (self._other_coins - marks.prices.keys()) | marks.other_coins.keys()
        return marks

    async def _marks(self, trades: Sequence[Followed], now: datetime) -> Marks:
        wanted = [each for trade in trades for each in _priced(trade)]
        if not (self._is_remote and all(is_price_settled(each.signal, now) for each in trades)):
            return await read_marks(self.market, wanted, now)
        if self._closing and self._closing[0] == wanted and now - self._closing[1] < _WHILE_CLOSED:
            return self._closing[2]
        marks = await read_marks(self.market, wanted, now)
        self._closing = (wanted, now, marks) if marks.prices else None
        return marks

    async def refresh(self, trades: Sequence[Followed], now: datetime) -> None:
        """Read the bars and calendars that are due."""
        self._first_look = self._first_look or now
        reads = {key: read for trade in trades for key, read in self._reads(trade, now).items()}
        self._answers = {key: each for key, each in self._answers.items() if key in reads}
        due = [key for key, read in reads.items() if self._is_due(key, read, now)]
        due.sort(key=lambda key: self._answers[key].at.timestamp() if key in self._answers else 0)
        slots = asyncio.Semaphore(_READS_AT_ONCE)

        async def read(key: Hashable) -> None:
            async with slots:
                found = await ask(reads[key].fetch(), within_seconds=_WAIT_SECONDS)
            if isinstance(found, NoAnswer):
                failures = self._answers[key].failures if key in self._answers else 0
                self._answers[key] = _Answer(now, self._values(key), failures + 1, found.note)
            else:
                self._answers[key] = _Answer(now, found, 0, None)

        spent = sum(now - each.at < timedelta(minutes=1) for each in self._answers.values())
        await asyncio.gather(
            *map(read, due[: max(MAX_READS - spent, 0)] if self._is_remote else due)
        )

    def bars(self, trade: Followed) -> list[Bar]:
        if (ticker := trade.signal.ticker) in self._other_coins:
            return []
        return [*self._earlier_bars(trade), *self._values(("minutes", ticker))]

    def no_split_until(self, trade: Followed) -> datetime | None:
        """The last close up to which the source lists no split since the levels were set.

        Its answer may be hours old, so it says nothing about a split on a later day.
        """
        clear = (each for each in self._windows(trade) if each.knows_splits and not each.has_split)
        return max((bar.closes_at for each in clear for bar in each.daily), default=None)

    def _windows(self, trade: Followed) -> list[BarWindow]:
        return self._values(_history_key(trade))

    def _earlier_bars(self, trade: Followed) -> list[Bar]:
        windows = self._windows(trade)
        return [
            bar for each in windows for series in (*each.intraday, each.daily) for bar in series
        ]

    def bar_failures(self, trade: Followed) -> tuple[int, str | None] | None:
        """How many reads in a row gave no bars within the day, and why. None before the first."""
        if (minutes := self._answers.get(("minutes", trade.signal.ticker))) is None:
            return None
        history = self._answers.get(_history_key(trade))
        # A folder may have 5-minute bars and no shorter ones. Those come with the history.
        is_covered = (
            not self._is_remote
            and history is not None
            and not history.failures
            and any(
                bar.closes_at - bar.opens_at <= _LONGEST_INTRADAY
                for bar in self._earlier_bars(trade)
            )
        )
        return (0, None) if is_covered else (minutes.failures, minutes.problem)

    def calendar(self, trade: Followed) -> list[Catalyst]:
        """The source's dates. For a kind that it lacks, the card's, which include the trader's."""
        fresh: list[Catalyst] = self._values(("calendar", trade.signal.ticker))
        if not trade.made:
            return fresh
        context, kinds = trade.made.context, {each.type for each in fresh}
        on_card = filter(None, (*(context.ticker_events.value or ()), context.next_earnings))
        return [*fresh, *(each for each in on_card if each.type not in kinds)]

    def _values(self, key: Hashable) -> list[Any]:
        return self._answers[key].values if key in self._answers else []

    def _is_due(self, key: Hashable, read: _Read, now: datetime) -> bool:
        if not self._is_remote or (last := self._answers.get(key)) is None:
            return True
        return now - last.at >= (
            min(read.max_age, 3 * _RECENT_BARS) if last.failures else read.max_age
        )

    def _reads(self, trade: Followed, now: datetime) -> dict[Hashable, _Read]:
        signal, market = trade.signal, self.market
        reads: dict[Hashable, _Read] = {}
        if trade.why_unpriced:
            return reads
        if trade.levels:
            minutes = partial(market.bars, signal.ticker, signal.asset, "1m", now)
            max_age = _WHILE_CLOSED if is_price_settled(signal, now) else _RECENT_BARS
            reads["minutes", signal.ticker] = _Read(minutes, max_age)
            reads[_history_key(trade)] = _Read(partial(self._history, trade, now), _RARELY)
        # After a start, the first cards need a remote source more than a slow calendar does.
        is_warm = (now - (self._first_look or now)).total_seconds() >= WARM_UP_SECONDS
        if signal.asset == "stock" and (is_warm or not self._is_remote):
            events = partial(market.ticker_events, signal.ticker, now)
            reads["calendar", signal.ticker] = _Read(events, _RARELY)
        return reads

    async def _history(self, trade: Followed, now: datetime) -> list[BarWindow]:
        """Remote sources give only whole days here, and today's bars come from the minute ones."""
        signal, since = trade.signal, min(level.since for level in trade.levels)
        return [await self.market.bars_after(signal.ticker, signal.asset, since, now)]


def _history_key(trade: Followed) -> Hashable:
    return (
        "history",
        trade.signal.ticker,
        min((each.since for each in trade.levels), default=None),
    )


def _priced(trade: Followed) -> list[Holding]:
    if trade.why_unpriced:
        return []
    signal, ticker = trade.signal, trade.signal.ticker
    underlying = Holding(symbol=ticker, ticker=ticker, asset=signal.asset, quantity=Decimal(1))
    legs = (leg for leg in trade.legs if leg.right or signal.asset == "crypto")
    return [underlying, *(replace(leg, asset=signal.asset) for leg in legs)]
