"""Formats R, rates and their intervals."""

from shared.formats.text import counted
from shared.trading.confidence_intervals import Mean, Rate
from shared.views.scorecard import TradeStats


def show_r(value: float | None, places: int = 2) -> str:
    return "" if value is None else f"{round(value, places) + 0.0:+,.{places}f}R"


def show_range(found: Mean) -> str:
    return "" if found.low is None else f"{found.low:+,.2f} to {found.high:+,.2f}"


def show_rate_range(found: Rate) -> str:
    return "" if found.low is None else f"{found.low * 100:.0f} to {found.high:.0%}"


def show_rate(found: Rate) -> str:
    span = "" if found.low is None else f" ({show_rate_range(found)})"
    return "" if found.value is None else f"{found.value:.0%}{span}"


def show_profit_factor(figure: TradeStats) -> str:
    return "no loss" if figure.profit_factor is None else f"{figure.profit_factor:,.2f}"


def show_drawdown(figure: TradeStats) -> str:
    return f"{figure.max_drawdown_r:,.1f}R"


def show_count(found: Mean) -> str:
    """The number of trades, and of blocks if there are too few of those."""
    trades = counted(found.count, "trade")
    return (
        f"{trades}, worth {counted(found.blocks, 'block')}" if found.has_too_few_blocks else trades
    )


def show_evidence(found: Mean) -> str:
    trades = show_count(found)
    if found.low is None:
        return f" ({trades})"
    return f" ({show_r(found.value)} a trade, {show_range(found)}, {trades})"
