"""The rows of a file of bars that could not be used, and the gaps that they leave."""

from bisect import bisect, bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from shared.formats.text import counted
from shared.market.folder.bar_rows import Row
from shared.market.indicators import ATR_DAYS
from shared.market.source import Bar, BarWindow
from shared.trading.hours import Session

_LONG_AGO, _FAR_AHEAD = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


class SkippedRow(NamedTuple):
    """Its bar lies somewhere between the two times."""

    opens_at: datetime
    closes_at: datetime
    line: int
    problem: str


def locate_skipped_rows(
    undated: Sequence[Row], dated: Sequence[tuple[Session, Row]]
) -> list[SkippedRow]:
    """Raises ValueError if the file is not sorted by time, since a row could then be any day's."""
    if not undated:
        return []
    spans, lines = [span for span, _ in dated], [row.line for _, row in dated]
    in_order = sorted(spans)
    if not (oldest_first := spans == in_order) and spans != in_order[::-1]:
        raise ValueError(undated[0].problem)
    ends = [_LONG_AGO, *(span.closes for span in in_order)]
    starts = [*(span.opens for span in in_order), _FAR_AHEAD]
    placed = []
    for row in undated:
        above = bisect(lines, row.line)
        earlier = above if oldest_first else len(spans) - above
        placed.append(SkippedRow(ends[earlier], starts[earlier], row.line, row.problem or ""))
    return placed


def without_days_of(rolled_up: Sequence[Bar], rows: Sequence[SkippedRow]) -> list[Bar]:
    """A day that lacks one of its bars may lack its high or its low."""
    incomplete: set[int] = set()
    for row in rows:
        first = bisect(rolled_up, row.opens_at, key=lambda day: day.closes_at)
        end = bisect_left(rolled_up, row.closes_at, key=lambda day: day.opens_at)
        incomplete.update(range(first, end))
    return [day for index, day in enumerate(rolled_up) if index not in incomplete]


def describe(rows: Sequence[SkippedRow], file_name: str) -> str | None:
    """A note that counts the bad rows and describes the latest."""
    if not rows:
        return None
    return f"{file_name} has {counted(len(rows), 'bad row')}, left out ({max(rows).problem})"


def truncate_at_gaps(
    bar_window: BarWindow, rows: Sequence[SkippedRow], since: datetime
) -> BarWindow:
    """Drop the bars after a skipped row, since its price may have hit a stop.

    Also drop the bars before a recent one, so that the ATR is not computed across a gap.
    """
    before = bar_window.before
    atr_from = min((bar.opens_at for bar in before[-ATR_DAYS - 1 :]), default=since)
    if recent := [row for row in rows if atr_from < row.closes_at <= since]:
        gap_ends = max(row.closes_at for row in recent)
        before = [bar for bar in before if bar.opens_at >= gap_ends]
    gap = min((row.opens_at for row in rows if row.closes_at > since), default=None)

    def cut(bars: list[Bar]) -> list[Bar]:
        return [bar for bar in bars if bar.closes_at <= gap] if gap else bars

    return BarWindow(before, cut(bar_window.daily), tuple(map(cut, bar_window.intraday)))
