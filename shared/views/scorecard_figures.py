"""Groups of signals, and the figures of one row of the scorecard."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from shared.events.outcomes import WINS
from shared.trading.confidence_intervals import (
    Mean,
    Rate,
    Sample,
    mean,
    rate,
    round_statistic,
    sample_of,
)
from shared.views.scorecard_signals import Idea, SignalPath

PathPredicate = Callable[[SignalPath], bool]


class TradeStats(msgspec.Struct, frozen=True):
    """What some signals did, whether or not anyone took them."""

    trades: int  # Graded and filled. The rates and means are of these alone.
    wins: int
    not_filled: int
    pending: int
    win_rate: Rate
    mean_r: Mean
    total_r: float


class Cell(msgspec.Struct, gc=False):
    """The signals that share one path. The lists cover those that were trades."""

    signal_path: SignalPath
    signals: int = 0
    days: list[int] = []
    rs: list[float] = []


class Group(NamedTuple):
    cells: list[Cell]

    @staticmethod
    def of(ideas: Iterable[Idea]) -> "Group":
        cells: dict[SignalPath, Cell] = {}
        for idea in ideas:
            if (cell := cells.get(idea.signal_path)) is None:
                cell = cells[idea.signal_path] = Cell(idea.signal_path)
            cell.signals += 1
            if idea.r is not None:
                cell.days.append(idea.day)
                cell.rs.append(idea.r)
        return Group(list(cells.values()))

    def where(self, test: PathPredicate) -> "Group":
        return Group([cell for cell in self.cells if test(cell.signal_path)])

    def less(self, other: "Group") -> "Group":
        """These trades, and the opposite of each trade in `other`."""
        opposite = [replace(cell, rs=[-r for r in cell.rs]) for cell in other.cells]
        return Group([*self.cells, *opposite])

    def by(
        self, key: Callable[[SignalPath], str], order: Sequence[str] = ()
    ) -> dict[str, TradeStats]:
        groups: defaultdict[str, Group] = defaultdict(lambda: Group([]))
        for cell in self.cells:
            groups[key(cell.signal_path)].cells.append(cell)
        names = dict.fromkeys((*order, *sorted(groups)))
        return {name: groups[name].figure() for name in names if name and name in groups}

    def sample(self) -> Sample:
        days: list[int] = []
        rs: list[float] = []
        for cell in self.cells:
            days += cell.days
            rs += cell.rs
        return sample_of(days, rs)

    def results(self) -> Counter[str]:
        counts = Counter[str]()
        for cell in self.cells:
            counts[cell.signal_path.result] += cell.signals
        return counts

    def figure(self) -> TradeStats:
        sample, results = self.sample(), self.results()
        won = chain.from_iterable(
            cell.days for cell in self.cells if cell.signal_path.result in WINS
        )
        return TradeStats(
            trades=sample.size,
            wins=sum(results[result] for result in WINS),
            not_filled=results["NOT_FILLED"],
            pending=results["PENDING"],
            win_rate=rate(sample.hits(won)),
            mean_r=mean(sample),
            total_r=round_statistic(sample.total),
        )
