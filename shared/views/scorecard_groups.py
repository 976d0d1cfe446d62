"""Groups of signals, and the figures of one row of the scorecard."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from shared.events.outcomes import WINS
from shared.trading.confidence_intervals import (
    Blocks,
    Sample,
    block_length,
    block_starts,
    estimate,
    rate,
    round_statistic,
)
from shared.views.scorecard import AgainstRandom, OptionTotals, TradeStats
from shared.views.scorecard_signals import (
    CHOICES,
    OPTION_PARTS,
    PACKED_FIELDS,
    Cell,
    Idea,
    SignalPath,
)

PathPredicate = Callable[[SignalPath], bool]
Key = TypeVar("Key", bound=Hashable)
_Array = NDArray[Any]

_RESULTS = CHOICES["result"]
_QUOTED = CHOICES["option_basis"].index("quoted")
_IS_WIN = np.array([result in WINS for result in _RESULTS])
_PACKED = np.dtype([(name, f"<{code}") for name, code in PACKED_FIELDS.items()])


class _Columns:
    """All the signals, in the order in which they ended. Each array has one item for each."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        packed = np.frombuffer(b"".join(cell.packed for cell in cells), _PACKED)
        self.order = order = np.argsort(packed["ended_minute"])
        packed = packed.take(order)
        column = {name: packed[name].copy() for name in PACKED_FIELDS}
        self.day, self.ended_day = column["day"].astype(int), column["ended_day"]
        self.ended_minute, self.result = column["ended_minute"], column["result"]
        self.r, self.random_r, self.slip_r = column["r"], column["random_r"], column["slip_r"]
        self.choices = {name: column[name] for name in CHOICES}
        self.option_cents = {name: column[name] for name in OPTION_PARTS}
        # These three hold indexes into the lists beside them.
        self.paths = [cell.signal_path for cell in cells]
        self.path = np.repeat(np.arange(len(cells)), [len(cell.tickers) for cell in cells])[order]
        self.tickers, ticker = _numbered(chain.from_iterable(cell.tickers for cell in cells))
        self.holds, hold = _numbered(path.hold_days for path in self.paths)
        self.ticker, self.hold = ticker[order], hold[self.path]
        self.is_deferred = self._deferred(column["is_open"])
        self.r[self.is_deferred] = np.nan

    def _deferred(self, is_open: _Array) -> _Array:
        """The trades that do not count yet, as a signal of their hold is open and no newer.

        A stop is nearer than a target, so the first of a day's trades to end are mostly losses.
        A signal stops holding others back once any trade has ended after its hold.
        """
        hold_ends = self.day + np.array(self.holds)[self.hold]
        waits = is_open & (hold_ends > self.ended_day.max(initial=0))
        first_open_day = np.full(len(self.holds), np.inf)
        np.minimum.at(first_open_day, self.hold[waits], self.day[waits])
        deferred: _Array = ~np.isnan(self.r) & (self.day >= first_open_day[self.hold])
        return deferred


def are_deferred(ideas: Sequence[Idea]) -> list[bool]:
    """For each of all the ideas on record, whether it is a trade that does not count yet."""
    columns = _Columns([Cell(idea.signal_path, idea.packed, [idea.ticker]) for idea in ideas])
    flags: list[bool] = columns.is_deferred[np.argsort(columns.order)].tolist()
    return flags


class _Periods:
    """Sums figures of some signals by block, or by day."""

    def __init__(self, columns: _Columns, rows: _Array, *, by_day: bool = False) -> None:
        holds = np.bincount(columns.hold[rows], minlength=len(columns.holds)).tolist()
        self.block_days = block_length(dict(zip(columns.holds, holds, strict=True)))
        day = columns.day.take(rows)
        first = day.min() if len(day) else 0
        trades_by_day = np.bincount(day := day - first)
        days = np.flatnonzero(trades_by_day).tolist()
        starts = np.array(days if by_day else block_starts(days, self.block_days), int)
        self._period = (starts.searchsorted(np.arange(len(trades_by_day)), "right") - 1).take(day)
        self._starts, self._days = (starts + first).tolist(), len(days)
        self._counts = np.add.reduceat(trades_by_day, starts).tolist()

    def blocks(self, values: _Array) -> Blocks:
        totals = np.bincount(self._period, values).tolist()
        total = squares = cubes = math.fsum(totals)
        if values.dtype != bool:
            squared = values * values
            squares, cubes = float(squared.sum()), float((squared * values).sum())
        return Blocks(self._counts, totals, len(values), total, squares, cubes, self._days)

    def sample(self, values: _Array) -> Sample:
        found = self.blocks(values)
        counts = dict(zip(self._starts, found.counts, strict=True))
        totals = dict(zip(self._starts, found.totals, strict=True))
        return Sample(counts, totals, found.squares, found.cubes, self._days, self.block_days)


class Group(NamedTuple):
    columns: _Columns
    rows: _Array  # Ascending indexes into the columns.

    @staticmethod
    def of(ideas: Iterable[Idea], cells: Sequence[Cell]) -> "Group":
        by_path = defaultdict[SignalPath, list[Idea]](list)
        for idea in ideas:
            by_path[idea.signal_path].append(idea)
        more = [
            Cell(path, b"".join(idea.packed for idea in each), [idea.ticker for idea in each])
            for path, each in by_path.items()
        ]
        columns = _Columns([*cells, *more])
        return Group(columns, np.arange(len(columns.r)))

    @property
    def signals(self) -> int:
        return len(self.rows)

    @property
    def deferred(self) -> int:
        return int(np.count_nonzero(self.columns.is_deferred[self.rows]))

    def rs(self) -> _Array:
        """Each trade's R."""
        return self.columns.r[self._having(self.columns.r)]

    def paths(self) -> list[SignalPath]:
        return [self.columns.paths[index] for index in self._path_indexes()]

    def where(self, test: PathPredicate) -> "Group":
        passes = self._passes(test).take(self.columns.path.take(self.rows))
        return Group(self.columns, self.rows.compress(passes))

    def split(self, key: Callable[[SignalPath], Key]) -> dict[Key, "Group"]:
        paths, indexes = self.columns.paths, self._path_indexes()
        keys, numbers = _numbered([key(paths[index]) for index in indexes])
        by_path = np.zeros(len(paths), int)
        by_path[indexes] = numbers
        return self._split(keys, by_path[self.columns.path[self.rows]])

    def split_by(self, choice: str) -> dict[str, "Group"]:
        """By one of `CHOICES`, in the order of its values."""
        return self._split(CHOICES[choice], self.columns.choices[choice][self.rows])

    def split_by_ticker(self) -> dict[str, "Group"]:
        return self._split(self.columns.tickers, self.columns.ticker[self.rows])

    def by(
        self, key: Callable[[SignalPath], str], order: Sequence[str] = ()
    ) -> dict[str, TradeStats]:
        groups = self.split(key)
        names = dict.fromkeys((*order, *sorted(groups)))
        return {name: groups[name].figure() for name in names if name and name in groups}

    def sample(self, negated: PathPredicate | None = None) -> Sample:
        """The trades' R by day, with the sign reversed for those that pass `negated`."""
        rows = self._having(self.columns.r)
        r = self.columns.r[rows]
        if negated:
            r = np.where(self._passes(negated)[self.columns.path[rows]], -r, r)
        return _Periods(self.columns, rows, by_day=True).sample(r)

    def slips(self) -> Sample:
        rows = self._having(self.columns.slip_r)
        return _Periods(self.columns, rows, by_day=True).sample(self.columns.slip_r[rows])

    def results(self) -> dict[str, int]:
        counts = np.bincount(self.columns.result.take(self.rows), minlength=len(_RESULTS))
        return dict(zip(_RESULTS, counts.tolist(), strict=True))

    def figure(self) -> TradeStats:
        columns, rows, results = self.columns, self._having(self.columns.r), self.results()
        periods, r = _Periods(columns, rows), columns.r[rows]
        is_win = _IS_WIN.take(columns.result.take(rows))
        blocks, gains, losses = periods.blocks(r), r.clip(min=0).sum(), -r.clip(max=0).sum()
        *_, drawdowns = running_totals(r, columns.ended_minute.take(rows))
        return TradeStats(
            trades=len(r),
            wins=int(np.count_nonzero(is_win)),
            not_filled=results["NOT_FILLED"],
            pending=results["PENDING"] + self.deferred,
            win_rate=rate(periods.blocks(is_win)),
            mean_r=estimate([blocks]),
            total_r=round_statistic(blocks.total),
            profitable=int(np.count_nonzero(r > 0)),
            profitable_rate=rate(periods.blocks(r > 0)),
            profit_factor=round_statistic(float(gains / losses)) if losses else None,
            max_drawdown_r=round_statistic(float(drawdowns.max(initial=0))),
            block_days=periods.block_days,
        )

    def against_random(self) -> AgainstRandom:
        columns = self.columns
        rows = self.trades()._having(columns.random_r)
        own, random = columns.r[rows], columns.random_r[rows]
        means = [round_statistic(float(r.mean())) if len(r) else None for r in (own, random)]
        gaps = _Periods(columns, rows).blocks(own - random)
        return AgainstRandom(means[0], means[1], estimate([gaps]))

    def trades(self) -> "Group":
        """Those that were filled and graded, and are not deferred."""
        return Group(self.columns, self._having(self.columns.r))

    def option_totals(self) -> OptionTotals:
        """Of those that have an option grade."""
        columns = self.columns
        rows = self.rows.compress(columns.choices["option_kind"][self.rows])
        parts = {name: each[rows].astype(np.int64) for name, each in columns.option_cents.items()}
        cents, r = np.sum([*parts.values()], axis=0), columns.r[rows]
        is_quoted = columns.choices["option_basis"][rows] == _QUOTED
        counts = {
            "quoted": is_quoted,
            "modelled": ~is_quoted,
            "profitable": cents > 0,
            "right": r > 0,
            "right_but_lost": (r > 0) & (cents < 0),
            "wrong": r < 0,
            "wrong_but_gained": (r < 0) & (cents > 0),
        }
        sums = {"quoted_usd": cents[is_quoted], "modelled_usd": cents[~is_quoted], **parts}
        figures: dict[str, Any] = {name: int(each.sum()) for name, each in counts.items()}
        figures |= {name: int(each.sum()) / 100 for name, each in sums.items()}
        return OptionTotals(trades=len(rows), total_usd=int(cents.sum()) / 100, **figures)

    def _having(self, column: _Array) -> _Array:
        return self.rows.compress(~np.isnan(column.take(self.rows)))

    def _path_indexes(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.columns.path[self.rows])).tolist()

    def _passes(self, test: PathPredicate) -> _Array:
        """For each path, whether it is in this group and passes the test."""
        paths = self.columns.paths
        passes = np.zeros(len(paths), bool)
        passes[[index for index in self._path_indexes() if test(paths[index])]] = True
        return passes

    def _split(self, keys: Sequence[Key], numbers: _Array) -> dict[Key, "Group"]:
        small = numbers.astype(np.min_scalar_type(len(keys)))  # Small integers sort much faster.
        rows = self.rows[np.argsort(small, kind="stable")]
        parts = np.split(rows, np.bincount(numbers, minlength=len(keys)).cumsum())
        pairs = zip(keys, parts[:-1], strict=True)
        return {key: Group(self.columns, part) for key, part in pairs if len(part)}


def _numbered(values: Iterable[Key]) -> tuple[list[Key], _Array]:
    """The distinct values, and each value's index among them."""
    numbers = defaultdict[Key, int](count().__next__)
    indexes = np.fromiter(map(numbers.__getitem__, values), int)
    return list(numbers), indexes


def running_totals(r: _Array, ended: _Array) -> tuple[_Array, _Array, _Array]:
    """For each time at which trades ended: the last one's index, the total R and the drawdown.

    Trades that ended on the same bar are added together, because their order is not known.
    """
    is_last = np.ones(len(ended), bool)
    is_last[:-1] = ended[1:] != ended[:-1]
    last = np.flatnonzero(is_last)
    totals = r.cumsum()[last]
    return last, totals, np.maximum.accumulate(totals).clip(min=0) - totals
