"""The open trades, or one trade and its fills, as lines for a chat."""

from shared.portfolio.journal import Journal
from shared.portfolio.trades import Trade
from shared.views.journal_text import describe_trade, fill_line


def trade_lines(journal: Journal, trade: Trade | None = None) -> list[str]:
    """Newest first, since a long answer is cut at its end."""
    if trade:
        return [describe_trade(trade), *map(fill_line, reversed(trade.fills))]
    lines = [describe_trade(each) for each in reversed(journal.open_trades)]
    unmatched = [f"No opening, so not counted: {fill_line(fill)}" for fill in journal.unmatched]
    return [*(lines or ["The journal has no open trade."]), *reversed(unmatched)]
