"""Market data from a folder of files such as `SPY.csv`, `SPY.5m.csv` and `SPY.options.csv`."""

from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar, cast

from shared.core.clock import Clock
from shared.core.errors import UserError
from shared.core.files import read_text
from shared.core.log import log
from shared.events.alerts import Asset
from shared.events.options import Dividend
from shared.formats.text import one_line
from shared.market.bars import DAY, bars_needed, closed_by
from shared.market.dividends import coming_dividends
from shared.market.expiries import Expiries
from shared.market.folder.bad_rows import describe, truncate_at_gaps
from shared.market.folder.bars import LongerThanDaily, read_bars
from shared.market.folder.chain import read_chain
from shared.market.folder.dividends import read_dividends
from shared.market.folder.find_files import File, Finder
from shared.market.folder.history import BarFile, History, both_for
from shared.market.folder.snapshots import latest_snapshot
from shared.market.indicators import ATR_DAYS
from shared.market.priority import shared_reads
from shared.market.request_cache import CallCache
from shared.market.series import Series
from shared.market.source import Bar, BarWindow, Market, NoData, OptionQuotes, Quote
from shared.trading.hours import new_york_date
from shared.trading.timeframes import show_timeframe

T = TypeVar("T")

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_CHAIN_BYTES = 4 * 1024 * 1024  # Twice this would take a card's whole deadline to read.


class _Superfluous(NoData):
    """The file has bars that are longer than a day."""


class FolderMarket(Market):
    name = "CSV files"

    def __init__(self, folder: Path, clock: Clock, *, backtest: bool = False) -> None:
        """In a backtest, a file that is added, saved again or removed later is not noticed."""
        self._finder, self._reads_once = Finder(folder), backtest
        self._cache: dict[Hashable, Any] = {}
        self._calls = CallCache(clock, threads=2, size=512)

    async def daily_bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        if bars := closed_by((await self._history(ticker, asset)).daily, as_of):
            return bars
        raise NoData(f"the file for {ticker} has no whole day that had closed by then")

    async def bars(self, ticker: str, asset: Asset, timeframe: str, as_of: datetime) -> list[Bar]:
        """From the file that has enough bars for an ATR, then the newest, then the most."""
        series = await self._cached(self._read_series, ticker, asset, timeframe)
        most = bars_needed(asset, timeframe)
        if not (found := [bars for each in series if (bars := closed_by(each, as_of, most))]):
            name = show_timeframe(timeframe)
            raise NoData(f"the file for {ticker} has no {name} bar that had closed by then")
        return max(found, key=lambda bars: (len(bars) > ATR_DAYS, bars[-1].closes_at, len(bars)))

    async def bars_after(
        self, ticker: str, asset: Asset, since: datetime, as_of: datetime, minutes: bool = False
    ) -> BarWindow:
        history = await self._history(ticker, asset)
        if history.problems:  # A grade never changes, so it waits for the file to be fixed.
            raise NoData(history.problems[0])
        before, daily, intraday = closed_by(history.daily, min(since, as_of)), [], []
        for file in history.files:
            bars, usable = file.bars, before
            after = bars.own[bars.own.count_closed(since) : bars.own.count_closed(as_of)]
            if bars.left_out:
                usable, after, *_ = truncate_at_gaps(BarWindow(before, after), bars.left_out, since)
            # Days that were rolled up would only hide the gaps in the bars that they are made of.
            if bars.length == DAY:
                daily = after
            else:
                intraday.append(after)
        is_adjusted = all(file.bars.is_adjusted for file in history.files)
        return BarWindow(usable, daily, tuple(intraday), is_adjusted=is_adjusted)

    async def quote(self, ticker: str, asset: Asset, as_of: datetime) -> Quote:
        if quote := (await self._history(ticker, asset)).quote(as_of):
            return quote
        raise NoData(f"the file for {ticker} has no bar that had closed by then")

    async def left_out(self, ticker: str, asset: Asset) -> str | None:
        with suppress(NoData):
            return (await self._history(ticker, asset)).note()
        return None

    async def chain(
        self, ticker: str, asset: Asset, as_of: datetime, expiries: Expiries
    ) -> OptionQuotes:
        file = await self._only_file(ticker, asset, ".options")
        rows = await self._calls.get(timedelta.max, _parse, file, MAX_CHAIN_BYTES, read_chain)
        try:
            quotes = latest_snapshot(rows, as_of, expiries)
        except ValueError as error:
            raise NoData(f"{one_line(file.path.name)} {error}") from None
        if quotes.price is None:
            with suppress(NoData):
                last = await self.quote(ticker, asset, quotes.at)
                if quotes.at - last.at <= timedelta(minutes=1):
                    return quotes._replace(price=last.price)
        return quotes

    async def has_chains(self) -> bool:
        return await self._cached(self._finder.has_any, ".options")

    async def dividends(self, ticker: str, as_of: datetime, until: date) -> list[Dividend]:
        """A backtest sees a coming dividend only from the day on which it was declared."""
        file = await self._only_file(ticker, "stock", ".dividends")
        rows = await self._calls.get(timedelta.max, _parse, file, MAX_CHAIN_BYTES, read_dividends)
        today = new_york_date(as_of)
        known = (row.dividend for row in rows if not self._reads_once or row.known_on <= today)
        return coming_dividends(known, as_of, until)

    async def _only_file(self, ticker: str, asset: Asset, kind: str) -> File:
        file, *others = await self._cached(self._finder.find, ticker, asset, kind)
        if others and others[0].is_export == file.is_export:
            raise both_for(ticker, one_line(file.path.name), one_line(others[0].path.name))
        return file

    def unsupported(self, what: str) -> NoData:
        return NoData(f"files of bars hold no {what}")

    def _history(self, ticker: str, asset: Asset) -> Awaitable[History]:
        return self._cached(self._read_history, ticker, asset)

    async def _cached(self, read: Callable[..., Awaitable[T]], *arguments: str) -> T:
        if (cache := self._cache if self._reads_once else shared_reads.get()) is None:
            return await read(*arguments)
        if (found := cache.get(key := (read, arguments))) is None:
            try:
                found = cache[key] = await read(*arguments)
            except NoData as error:
                found = cache[key] = error
        if isinstance(found, NoData):
            raise NoData(str(found))  # A copy, or it would collect a traceback from every caller.
        return cast(T, found)

    async def _read_series(self, ticker: str, asset: Asset, timeframe: str) -> list[Series]:
        history = await self._history(ticker, asset)
        return await self._calls.get(timedelta.max, history.series, timeframe)

    async def _read_history(self, ticker: str, asset: Asset) -> History:
        """Each file is cached apart, so saving one again does not cost reading the others."""
        files = await self._finder.find(ticker, asset)
        read, problems = [], []
        for file in files:
            try:
                read.append(await self._calls.get(timedelta.max, _read, file, asset))
            except NoData as error:
                # Weekly bars are built from daily ones, so a file of them is only superfluous.
                if not isinstance(error, _Superfluous) or (file is files[-1] and not read):
                    problems.append(str(error))
        return await self._calls.get(timedelta.max, History, ticker, asset, (*read,), (*problems,))


def _read(file: File, asset: Asset) -> BarFile:
    saved_at = datetime.fromtimestamp(file.modified, UTC)
    bars = _parse(file, MAX_FILE_BYTES, read_bars, asset, saved_at)
    name = one_line(file.path.name)
    if bars.left_out:
        log.warning("rows left out", cause=describe(bars.left_out, name))
    return BarFile(name, file.is_export, bars)


def _parse(file: File, limit_bytes: int, parse: Callable[..., T], *arguments: object) -> T:
    """Turns errors in reading or parsing the file into NoData."""
    name = one_line(file.path.name)  # A card may show the cause, so it has no local path.
    try:
        return parse(read_text(file.path, limit_bytes, name), *arguments)
    except UserError as error:
        raise NoData(str(error)) from None
    except LongerThanDaily as error:
        raise _Superfluous(f"{name} {error}") from None
    except ValueError as error:
        raise NoData(f"{name} {error}") from None
