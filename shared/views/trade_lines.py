"""The open trades, or one trade and its fills, as lines for a chat."""

from shared.events.journal import Fill
from shared.formats.numbers import show_price
from shared.portfolio.journal import Journal
from shared.portfolio.trades import Trade
from shared.views.journal_text import describe_fill, describe_trade, show_fill_time


def trade_lines(journal: Journal, trade: Trade | None = None) -> list[str]:
    """Newest first, since a long answer is cut at its end."""
    if trade:
        note = [f"Note: {trade.note}"] if trade.note else []
        return [_with_levels(trade), *map(fill_line, reversed(trade.fills)), *note]
    lines = [_with_levels(each) for each in reversed(journal.open_trades)]
    unmatched = [f"No opening, so not counted: {fill_line(fill)}" for fill in journal.unmatched]
    return [*(lines or ["The journal has no open trade."]), *reversed(unmatched)]


def fill_line(fill: Fill) -> str:
    return f"{fill.id}: {describe_fill(fill)} ({show_fill_time(fill)})."


def _with_levels(trade: Trade) -> str:
    levels = {"stop": trade.stop, "target": trade.target}
    moved = [f"Your {name} is {show_price(price)}." for name, price in levels.items() if price]
    return " ".join([describe_trade(trade), *moved])
