"""Groups of signals, and the figures of one row of the scorecard."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from shared.events.outcomes import WINS
from shared.views.ideas import Course, Idea
from shared.views.intervals import Mean, Rate, Sample, mean, rate, sample_of, tidy

Test = Callable[[Course], bool]


class Figure(msgspec.Struct, frozen=True):
    """What some signals did, whether or not anyone took them."""

    trades: int  # Graded and filled. The rates and means are of these alone.
    wins: int
    not_filled: int
    pending: int
    win_rate: Rate
    mean_r: Mean
    total_r: float


class _Cell(msgspec.Struct, gc=False):
    """The signals that took one course. The lists are of those that were trades."""

    course: Course
    signals: int = 0
    days: list[int] = []
    rs: list[float] = []


class Group(NamedTuple):
    cells: list[_Cell]

    @staticmethod
    def of(ideas: Iterable[Idea]) -> "Group":
        cells: dict[Course, _Cell] = {}
        for idea in ideas:
            if (cell := cells.get(idea.course)) is None:
                cell = cells[idea.course] = _Cell(idea.course)
            cell.signals += 1
            if idea.r is not None:
                cell.days.append(idea.day)
                cell.rs.append(idea.r)
        return Group(list(cells.values()))

    def where(self, test: Test) -> "Group":
        return Group([cell for cell in self.cells if test(cell.course)])

    def less(self, other: "Group") -> "Group":
        """These trades, and the other side of each of those."""
        opposite = [replace(cell, rs=[-r for r in cell.rs]) for cell in other.cells]
        return Group([*self.cells, *opposite])

    def by(self, key: Callable[[Course], str], order: Sequence[str] = ()) -> dict[str, Figure]:
        groups: defaultdict[str, Group] = defaultdict(lambda: Group([]))
        for cell in self.cells:
            groups[key(cell.course)].cells.append(cell)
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
            counts[cell.course.result] += cell.signals
        return counts

    def figure(self) -> Figure:
        sample, results = self.sample(), self.results()
        won = chain.from_iterable(cell.days for cell in self.cells if cell.course.result in WINS)
        return Figure(
            trades=sample.size,
            wins=sum(results[result] for result in WINS),
            not_filled=results["NOT_FILLED"],
            pending=results["PENDING"],
            win_rate=rate(sample.hits(won)),
            mean_r=mean(sample),
            total_r=tidy(sample.total),
        )
