"""Find a ticker's files in a folder."""

import asyncio
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from shared.events.alerts import Asset
from shared.formats.text import one_line
from shared.market.source import NoData
from shared.market.yahoo.symbols import yahoo_symbol

# The names that sources give their files, each with the ticker as its group.
_EXPORTED = [
    (re.compile(pattern, re.IGNORECASE), kind)
    for pattern, kind in (
        (r"(?:[^,]*_)?([^_,]+), ?\w.*\.csv", ""),  # TradingView: CME_MINI_ES1!, 1D_3f2a1.csv
        (r"(.+)\.us\.txt", ""),  # Stooq's archive.
        (r"(.+)_us_d\.csv", ""),  # Stooq's download, of a stock and of an index or a pair.
        (r"(\^\w+|[a-z]{6})_d\.csv", ""),
        (r"([a-z]{6})(?:1|5|15|30|60|240|1440)\.csv", ""),  # MetaTrader 4: EURUSD1440.csv
        (r"(.+)_(?:Daily|[MH]\d+)_\d{12}_\d{12}\.csv", ""),  # MetaTrader 5.
        (r"(.+)_History\.csv", ""),  # Cboe.
        (r"(.+)_quotedata\.csv", ".options"),
    )
]
_WITH_TIMEFRAME = re.compile(  # AAPL.5m, AAPL_1h or AAPL-daily.
    r"(.+)[._ -](?:\d{1,4} ?(?:s|m|min|h|d)|hourly|daily|intraday)", re.IGNORECASE
)
MAX_FILES = 8  # For one ticker.


class File(NamedTuple):
    """One version of a file: saving it again gives a different value."""

    path: Path
    modified: float
    size: int
    is_export: bool


_Request = tuple[str, Asset, str]
_Found = dict[_Request, tuple[File, ...] | str]  # The files, or why there are none.


class Finder:
    """A signal asks for several files at once, and they share one thread and one listing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._wanted: set[_Request] = set()
        self._next_search: asyncio.Task[_Found] | None = None

    async def find(self, ticker: str, asset: Asset, kind: str = "") -> tuple[File, ...]:
        """At least one file. Those that the trader named come first."""
        self._wanted.add(wanted := (ticker, asset, kind))
        self._next_search = self._next_search or asyncio.create_task(self._search())
        # One caller's deadline must not end the search for the others.
        if isinstance(found := (await asyncio.shield(self._next_search))[wanted], str):
            raise NoData(found)
        return found

    async def has_any(self, kind: str) -> bool:
        """Whether any ticker has a file of this kind."""
        try:
            listing = tuple(await asyncio.to_thread(os.listdir, self._folder))
        except OSError:
            return False
        return any(name.endswith(_normalize(kind)) for names in _index(listing) for name in names)

    async def _search(self) -> _Found:
        """Later callers start a new search, so no result is older than its request."""
        wanted, self._wanted, self._next_search = self._wanted, set(), None
        return await asyncio.to_thread(_find_all, self._folder, wanted)


def _find_all(folder: Path, wanted: Iterable[_Request]) -> _Found:
    found: _Found = {}
    listing = None
    for each in wanted:
        try:
            listing = listing or tuple(os.listdir(folder))  # noqa: PTH208
            matches = _match(listing, *each)
            found[each] = tuple(_version(folder / name, export) for export, name in matches)
        except NoData as error:
            found[each] = str(error)
        except OSError as error:
            found[each] = f"the folder of bars cannot be read: {error.strerror}"
    return found


def _version(path: Path, is_export: bool) -> File:
    status = path.stat()
    if not S_ISREG(status.st_mode):
        raise NoData(f"{one_line(path.name)} is not a file")
    return File(path, status.st_mtime, status.st_size, is_export)


def _match(
    listing: tuple[str, ...], ticker: str, asset: Asset, kind: str
) -> list[tuple[bool, str]]:
    """Whether each file is an export, and its name. The ticker is never made into a path."""
    names = {_normalize(ticker + kind)}
    with suppress(NoData):
        names.add(_normalize(yahoo_symbol(ticker, asset) + kind))
    own, exported = (
        {file for name in names for file in files.get(name, ())} for files in _index(listing)
    )
    if not (found := own | exported):
        raise NoData(f"there is no {one_line(ticker)}{kind}.csv in the folder of bars")
    if len(found) > MAX_FILES:
        raise NoData(f"{len(found)} files are for {ticker}: keep at most {MAX_FILES}")
    return sorted((name not in own, name) for name in found)


@lru_cache(maxsize=4)
def _index(listing: tuple[str, ...]) -> tuple[dict[str, list[str]], ...]:
    """The CSV files by their own names, and then by the tickers in their sources' names."""
    own: dict[str, list[str]] = {}
    exported: dict[str, list[str]] = {}
    for path in map(Path, listing):
        if path.suffix.lower() == ".csv":
            own.setdefault(_normalize(path.stem), []).append(path.name)
            if named := _WITH_TIMEFRAME.fullmatch(path.stem):
                own.setdefault(_normalize(named[1]), []).append(path.name)
        for pattern, kind in _EXPORTED:
            if export := pattern.fullmatch(path.name):
                exported.setdefault(_normalize(export[1] + kind), []).append(path.name)
                break
    return own, exported


def _normalize(name: str) -> str:
    return re.sub("[._]", "-", name.strip().upper().removeprefix("^"))
