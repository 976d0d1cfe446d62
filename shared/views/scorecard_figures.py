"""Groups of signals, and the figures of one row of the scorecard."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, get_args

import msgspec

from shared.events.outcomes import WINS, Result
from shared.trading.confidence_intervals import Mean, Rate, Sample, mean, rate, round_statistic
from shared.views.scorecard_signals import Idea, SignalPath, Trade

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


class Cell(msgspec.Struct, array_like=True, gc=False):
    """The signals that share one path. A cell is in many rows, so it is summed only once."""

    signal_path: SignalPath
    signals: int
    trades: list[Trade]
    squares: float = 0
    cubes: float = 0

    def __post_init__(self) -> None:
        for trade in self.trades:
            self.squares += (square := trade.r * trade.r)
            self.cubes += square * trade.r


class Group(NamedTuple):
    cells: list[Cell]

    @staticmethod
    def of(ideas: Iterable[Idea]) -> "Group":
        paths = defaultdict[SignalPath, list[Trade | None]](list)
        for idea in ideas:
            paths[idea.signal_path].append(idea.trade)
        return Group([Cell(p, len(each), [*filter(None, each)]) for p, each in paths.items()])

    def where(self, test: PathPredicate) -> "Group":
        return Group([cell for cell in self.cells if test(cell.signal_path)])

    def less(self, other: "Group") -> "Group":
        """These trades, and the opposite of each trade in `other`."""
        opposite = [
            Cell(cell.signal_path, cell.signals, [Trade(t.day, -t.r) for t in cell.trades])
            for cell in other.cells
        ]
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
        by_day = defaultdict[int, list[float]](list)
        squares = cubes = 0.0
        for cell in self.cells:
            squares += cell.squares
            cubes += cell.cubes
            for trade in cell.trades:
                by_day[trade.day].append(trade.r)
        counts = {day: len(rs) for day, rs in by_day.items()}
        return Sample(counts, {day: sum(rs) for day, rs in by_day.items()}, squares, cubes)

    def results(self) -> dict[str, int]:
        counts = dict.fromkeys((*get_args(Result), "PENDING"), 0)
        for cell in self.cells:
            counts[cell.signal_path.result] += cell.signals
        return counts

    def figure(self) -> TradeStats:
        sample, results = self.sample(), self.results()
        won = [t.day for cell in self.cells if cell.signal_path.result in WINS for t in cell.trades]
        return TradeStats(
            trades=sample.size,
            wins=sum(results[result] for result in WINS),
            not_filled=results["NOT_FILLED"],
            pending=results["PENDING"],
            win_rate=rate(sample.hits(won)),
            mean_r=mean(sample),
            total_r=round_statistic(sample.total),
        )
