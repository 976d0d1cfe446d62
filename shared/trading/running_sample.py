"""A mean, or a difference of two, that is kept up to date one trade at a time."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict

from shared.trading.confidence_intervals import Blocks, Mean, block_length, block_starts, estimate

_UNITS = 10**6  # Sums are whole numbers, so the order of adding and removing changes nothing.


class _Group:
    def __init__(self) -> None:
        self.counts: dict[int, int] = {}  # This and the next are by day.
        self.totals = defaultdict[int, int](int)
        self.holds = defaultdict[float, int](int)
        self.size = self.total = self.squares = self.cubes = 0
        self.block_counts: list[int] = []
        self.block_totals: list[float] = []

    def blocks(self) -> Blocks:
        sums = self.total / _UNITS, self.squares / _UNITS**2, self.cubes / _UNITS**3
        return Blocks(self.block_counts, self.block_totals, self.size, *sums, len(self.counts))


class RunningSample:
    """Gives what `mean` or, with two groups, `difference` would give for the same trades.

    Only the blocks from the earliest changed day on are summed again.
    """

    def __init__(self, groups: int = 1) -> None:
        self._groups = [_Group() for _ in range(groups)]
        self._days: list[int] = []  # Those with a trade, sorted.
        self._starts: list[int] = []
        self._block_days = 0
        self._changed_from: int | None = None
        self._mean = Mean(0)

    @property
    def sizes(self) -> list[int]:
        return [group.size for group in self._groups]

    def add(self, day: int, r: float, hold_days: float, times: int = 1, group: int = 0) -> None:
        """With `times` of -1, remove a trade that was added."""
        own, units = self._groups[group], round(r * _UNITS)
        own.size += times
        own.total += times * units
        own.squares += times * units**2
        own.cubes += times * units**3
        own.totals[day] += times * units
        own.holds[hold_days] += times
        own.counts[day] = count = own.counts.get(day, 0) + times
        if not count:
            del own.counts[day]
            if not any(day in each.counts for each in self._groups):
                self._days.remove(day)
        elif count == times and sum(day in each.counts for each in self._groups) == 1:
            insort(self._days, day)
        if self._changed_from is None or day < self._changed_from:
            self._changed_from = day

    def mean(self) -> Mean:
        if self._changed_from is not None:
            self._sum_blocks(self._changed_from)
            self._mean = estimate([group.blocks() for group in self._groups])
            self._changed_from = None
        return self._mean

    def _sum_blocks(self, changed_from: int) -> None:
        length = max(block_length(group.holds) for group in self._groups)
        kept = bisect_right(self._starts, changed_from) - 1 if length == self._block_days else 0
        kept, self._block_days = max(kept, 0), length
        days = self._days[bisect_left(self._days, self._starts[kept]) :] if kept else self._days
        self._starts[kept:] = starts = block_starts(days, length)
        for group in self._groups:
            counts, totals = [0] * len(starts), [0] * len(starts)
            for day in days:
                if day in group.counts:
                    block = bisect_right(starts, day) - 1
                    counts[block] += group.counts[day]
                    totals[block] += group.totals[day]
            group.block_counts[kept:] = counts
            group.block_totals[kept:] = [total / _UNITS for total in totals]
