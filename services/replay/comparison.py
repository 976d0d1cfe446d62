"""Compares the results of several rules files on the same alerts."""

from collections.abc import Callable, Mapping

from services.replay.backtest import Result
from shared.trading.confidence_intervals import Mean
from shared.views.scorecard import TradeStats
from shared.views.scorecard_numbers import show_drawdown, show_r, show_range, show_rate

CAUTION = (
    "Ranges are 95% intervals. The best of several files on one history is flattered by luck: "
    '"committee tune" tests a change on data that it was not chosen on.'
)


def _takes(result: Result) -> TradeStats:
    return result.scorecard.ways["committee"]


def _mean(found: Mean) -> str:
    return f"{show_r(found.value) or 'none'} ({show_range(found) or 'too few'})"


_ROWS: dict[str, Callable[[Result], str]] = {
    "Admitted": lambda each: f"{each.admitted:,}",
    "Rejected": lambda each: f"{each.rejected:,}",
    "TAKE trades": lambda each: f"{_takes(each).trades:,}",
    "  made money": lambda each: show_rate(_takes(each).profitable_rate),
    "  hit target": lambda each: show_rate(_takes(each).win_rate),
    "  a trade": lambda each: _mean(_takes(each).mean_r),
    "  total": lambda each: show_r(_takes(each).total_r, 1),
    "  drawdown": lambda each: show_drawdown(_takes(each)),
    "Admitted over rejected": lambda each: _mean(each.scorecard.edges["gates"]),
    "TAKEs over other cards": lambda each: _mean(each.scorecard.edges["committee"]),
}


def comparison_table(results: Mapping[str, Result]) -> list[list[str]]:
    """A heading, then a row for each figure, with a column for each run."""
    rows = ([label, *map(show, results.values())] for label, show in _ROWS.items())
    return [["Rules", *results], *rows]
