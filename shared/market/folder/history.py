"""A ticker's prices from all of its files, such as a long daily one and a short intraday one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby

from shared.events.alerts import Asset
from shared.formats.text import join_words
from shared.market.bars import DAY, MAX_BARS, day_of
from shared.market.folder.bad_rows import describe, without_days_of
from shared.market.folder.bars import FileBars
from shared.market.roll_up import in_regular_hours, roll_up
from shared.market.series import Series
from shared.market.source import NoData, Quote
from shared.trading.timeframes import candle_length, show_timeframe

_SAME_PRICE = 0.1  # Closes of one day that differ by a larger share are adjusted differently.


@dataclass(frozen=True, eq=False)  # Hashed by identity, as part of a cache key.
class BarFile:
    name: str
    is_export: bool  # It has its source's name. A file that the trader named takes precedence.
    bars: FileBars


class History:
    """Raises NoData if there is no file to use, or if two have bars of one length."""

    def __init__(
        self, ticker: str, asset: Asset, files: Sequence[BarFile], problems: Sequence[str]
    ) -> None:
        if not files:
            raise NoData(problems[0])
        self._asset = asset
        self.problems = list(problems)  # Why each of its other files cannot be used.
        self.files: list[BarFile] = []  # Finest first.
        self.daily = Series(())
        for file in reversed(_one_of_each_length(ticker, files)):
            self._add(file)
        self._has_notes = self.note() is not None

    def series(self, timeframe: str) -> list[Series]:
        """One series from each file that can give the timeframe."""
        if (length := candle_length(timeframe) or DAY) >= DAY:
            return [
                Series(roll_up(self.daily, self._asset, timeframe)) if length > DAY else self.daily
            ]
        series = []
        for bars in (file.bars for file in self.files):
            if bars.length == length:  # As the trader's own chart has them.
                series.append(Series(in_regular_hours(bars.own, self._asset)))
            elif length % bars.length == timedelta():
                rolled_up = roll_up(bars.own, self._asset, timeframe)
                series.append(Series(without_days_of(rolled_up, bars.left_out)))
        if not series:
            names = join_words([file.name for file in self.files])
            cause = f"{names} cannot give {show_timeframe(timeframe)} bars"
            raise NoData(next(iter(self.problems), cause))
        return series

    def quote(self, as_of: datetime) -> Quote | None:
        """The newest close in any file. Its note covers the 300 days that a card uses."""
        last = None
        for file in self.files:
            if count := file.bars.own.count_closed(as_of):
                bar = file.bars.own[count - 1]
                last = bar if last is None or bar.closes_at > last.closes_at else last
        if last is None:
            return None
        if not self._has_notes:
            return Quote(last.close, last.closes_at)
        first = self.daily.count_closed(as_of) - MAX_BARS
        since = self.daily[first].opens_at if first >= 0 else None
        return Quote(last.close, last.closes_at, self.note(since, as_of))

    def note(self, since: datetime | None = None, until: datetime | None = None) -> str | None:
        """The files that were left out, and the rows that were left out between the two times."""
        notes: list[str | None] = [*self.problems]
        for file in self.files:
            rows = [row for row in file.bars.left_out if not since or row.closes_at > since]
            rows = [row for row in rows if not until or row.opens_at < until]
            notes.append(describe(rows, file.name))
        return "; ".join(filter(None, notes)) or None

    def _add(self, file: BarFile) -> None:
        """A finer file supplies only the days that the coarser ones lack."""
        known = {day_of(self._asset, bar): bar for bar in self.daily}
        days = {day_of(self._asset, bar): bar for bar in file.bars.daily} if known else {}
        if day := max(known.keys() & days.keys(), default=None):
            theirs, ours = known[day].close, days[day].close
            if abs(ours - theirs) > _SAME_PRICE * abs(theirs):
                self.problems.append(
                    f"{file.name} is left out, since it closes {day} at {ours:g} and "
                    f"{self.files[0].name} at {theirs:g}: save both again"
                )
                return
        self.files.insert(0, file)
        self.daily = Series(sorted((days | known).values())) if known else file.bars.daily


def both_for(ticker: str, name: str, other: str) -> NoData:
    return NoData(f"{name!r} and {other!r} are both for {ticker}: keep one")


def _one_of_each_length(ticker: str, files: Sequence[BarFile]) -> list[BarFile]:
    ordered = sorted(files, key=lambda file: (file.bars.length, file.is_export, file.name))
    chosen = []
    for _, group in groupby(ordered, lambda file: file.bars.length):
        first, *others = group
        if others and others[0].is_export == first.is_export:
            raise both_for(ticker, first.name, others[0].name)
        chosen.append(first)
    return chosen
