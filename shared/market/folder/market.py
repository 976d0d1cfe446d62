"""Market data from a folder of `<TICKER>.csv` and `<TICKER>.options.csv` files."""

from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar, cast

import structlog

from shared.core.clock import Clock
from shared.core.errors import UserError
from shared.core.files import read_text
from shared.events.alerts import Asset
from shared.formats.text import one_line
from shared.market.bars import MAX_BARS, closed_after, closed_by
from shared.market.folder.bad_rows import describe, truncate_at_gaps
from shared.market.folder.bars import History, read_bars
from shared.market.folder.chain import latest_snapshot, read_chain
from shared.market.folder.find_files import File, Finder
from shared.market.request_cache import CallCache
from shared.market.source import Bar, BarWindow, Market, NoData, OptionQuotes, Quote

log = structlog.get_logger()

T = TypeVar("T")

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_CHAIN_BYTES = 4 * 1024 * 1024  # Twice this would take a card's whole deadline to read.


class FolderMarket(Market):
    name = "CSV files"

    def __init__(self, folder: Path, clock: Clock, *, backtest: bool = False) -> None:
        """In a backtest, a file that is added, saved again or removed later is not noticed."""
        self._finder, self._reads_once = Finder(folder), backtest
        self._cache: dict[Hashable, Any] = {}
        self._calls = CallCache(clock, threads=2, size=256)

    async def daily_bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        _, history = await self._history(ticker, asset)
        if bars := closed_by(history.daily, as_of):
            return bars
        raise NoData(f"the file for {ticker} has no whole day that had closed by then")

    async def bars_after(
        self, ticker: str, asset: Asset, since: datetime, as_of: datetime
    ) -> BarWindow:
        _, (daily, finest, left_out) = await self._history(ticker, asset)
        before, after = closed_by(daily, min(since, as_of)), closed_after(finest, since, as_of)
        # Days that were rolled up would only hide the gaps in the bars that they are made of.
        whole = BarWindow(before, after) if finest is daily else BarWindow(before, [], (after,))
        return truncate_at_gaps(whole, left_out, since)

    async def quote(self, ticker: str, asset: Asset, as_of: datetime) -> Quote:
        """The quote's note covers the rows skipped in the 300 days that a card uses."""
        name, (daily, finest, left_out) = await self._history(ticker, asset)
        if not (bars := closed_by(finest, as_of)):
            raise NoData(f"the file for {ticker} has no bar that had closed by then")
        if left_out and len(days := closed_by(daily, as_of)) == MAX_BARS:
            left_out = [row for row in left_out if row.closes_at > days[0].opens_at]
        note = describe([row for row in left_out if row.opens_at < as_of], name)
        return Quote(bars[-1].close, bars[-1].closes_at, note)

    async def left_out(self, ticker: str, asset: Asset) -> str | None:
        with suppress(NoData):
            name, history = await self._history(ticker, asset)
            return describe(history.left_out, name)
        return None

    async def chain(
        self, ticker: str, asset: Asset, as_of: datetime, after: date | None = None
    ) -> OptionQuotes:
        file = await self._cached(self._finder.find, ticker, asset, ".options")
        quotes = await self._calls.get(timedelta.max, _parse, file, MAX_CHAIN_BYTES, read_chain)
        try:
            return latest_snapshot(quotes, as_of)
        except ValueError as error:
            raise NoData(f"{one_line(file.path.name)} {error}") from None

    def unsupported(self, what: str) -> NoData:
        return NoData(f"files of bars hold no {what}")

    async def _history(self, ticker: str, asset: Asset) -> tuple[str, History]:
        return await self._cached(self._read_history, ticker, asset)

    async def _cached(self, read: Callable[..., Awaitable[T]], *arguments: str) -> T:
        if not self._reads_once:
            return await read(*arguments)
        if (key := (read, arguments)) not in self._cache:
            try:
                self._cache[key] = await read(*arguments)
            except NoData as error:
                self._cache[key] = error
        if isinstance(found := self._cache[key], NoData):
            raise NoData(str(found))  # A copy, or it would collect a traceback from every caller.
        return cast(T, found)

    async def _read_history(self, ticker: str, asset: Asset) -> tuple[str, History]:
        file = await self._finder.find(ticker, asset)
        return await self._calls.get(timedelta.max, _read, file, asset)


def _read(file: File, asset: Asset) -> tuple[str, History]:
    """The file's name, and its bars."""
    saved_at = datetime.fromtimestamp(file.modified, UTC)
    history = _parse(file, MAX_FILE_BYTES, read_bars, asset, saved_at)
    name = one_line(file.path.name)
    if history.left_out:
        log.warning("rows left out", cause=describe(history.left_out, name))
    return name, history


def _parse(file: File, limit_bytes: int, parse: Callable[..., T], *arguments: object) -> T:
    """Turns errors in reading or parsing the file into NoData."""
    name = one_line(file.path.name)  # A card may show the cause, so it has no local path.
    try:
        return parse(read_text(file.path, limit_bytes, name), *arguments)
    except UserError as error:
        raise NoData(str(error)) from None
    except ValueError as error:
        raise NoData(f"{name} {error}") from None
