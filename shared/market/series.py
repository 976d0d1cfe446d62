"""Windows on a long series of bars, which share the work that does not depend on their ends.

An indicator reads only its window's part of each column, so it equals one that is computed from
a plain list of the same bars. Neither a series nor a window may be changed.
"""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import datetime
from functools import wraps
from operator import attrgetter
from typing import Any, TypeVar, TypeVarTuple

from shared.market.source import Bar

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

OPENS_AT, CLOSES_AT = attrgetter("opens_at"), attrgetter("closes_at")
_BLOCK_BARS = 2048  # Windows that start in one block share its columns.
_KEPT_BLOCKS, _KEPT_WINDOWS = 2, 32  # A grade's random entries look weeks ahead of the cards.


class Block(dict[Callable[[Any], Any], Any]):
    """Consecutive bars. `block[compute]` is `compute(block)`, worked out once."""

    def __init__(self, bars: Sequence[Bar]) -> None:
        self.bars = bars

    def __missing__(self, compute: Callable[[Any], Any]) -> Any:
        found = self[compute] = compute(self)
        return found


class Window(list[Bar]):
    """The bars of a block from `start` up to `end`."""

    __slots__ = ("block", "end", "results", "start")

    def __init__(self, block: Block, start: int, end: int) -> None:
        super().__init__(block.bars[start:end])
        self.block, self.start, self.end = block, start, end
        self.results: dict[Hashable, Any] = {}

    def column(self, compute: Callable[[Block], list[T]], last: int | None = None) -> list[T]:
        """One value for each bar, or for each of the `last` ones."""
        values: list[T] = self.block[compute]
        return values[self.start if last is None else max(self.end - last, self.start) : self.end]


class Series(list[Bar]):
    """All of a ticker's bars of one length, oldest first. It keeps only its latest windows."""

    def __init__(self, bars: Iterable[Bar]) -> None:
        super().__init__(bars)
        self._closes_at = list(map(CLOSES_AT, self))
        self._windows: dict[tuple[int, int], Window] = {}
        self._blocks: dict[tuple[int, int], Block] = {}

    def count_closed(self, as_of: datetime) -> int:
        return bisect_right(self._closes_at, as_of)

    def closed_by(self, as_of: datetime, most: int) -> Window:
        end = bisect_right(self._closes_at, as_of)
        if (window := self._windows.get((end, most))) is not None:
            return window
        start = max(end - most, 0)
        first = start - start % _BLOCK_BARS
        if (block := self._blocks.get((first, most))) is None:
            block = Block(self[first : first + _BLOCK_BARS + most])
            _keep(self._blocks, (first, most), block, _KEPT_BLOCKS)
        window = Window(block, start - first, end - first)
        _keep(self._windows, (end, most), window, _KEPT_WINDOWS)
        return window


def _keep(kept: dict[tuple[int, int], T], key: tuple[int, int], value: T, limit: int) -> None:
    if len(kept) >= limit:
        del kept[next(iter(kept))]
    kept[key] = value


def as_window(bars: Sequence[Bar]) -> Window:
    return bars if isinstance(bars, Window) else Window(Block(bars), 0, len(bars))


def last_bars(bars: Sequence[Bar], count: int) -> Window:
    window = as_window(bars)
    return window if len(window) <= count else Window(window.block, window.end - count, window.end)


def once_per_window(
    compute: Callable[[Window, *Arguments], T],
) -> Callable[[Sequence[Bar], *Arguments], T]:
    """Let a function of a window take any bars, and keep its results with the window."""

    @wraps(compute)
    def cached(bars: Sequence[Bar], /, *arguments: *Arguments) -> T:
        window = as_window(bars)
        if (key := (compute, *arguments)) not in window.results:
            window.results[key] = compute(window, *arguments)
        found: T = window.results[key]
        return found

    return cached


def highs(block: Block) -> list[float]:
    return [bar.high for bar in block.bars]


def lows(block: Block) -> list[float]:
    return [bar.low for bar in block.bars]


def closes(block: Block) -> list[float]:
    return [bar.close for bar in block.bars]


def opening_times(block: Block) -> list[datetime]:
    return [bar.opens_at for bar in block.bars]


def closing_times(block: Block) -> list[datetime]:
    return [bar.closes_at for bar in block.bars]
