"""What the Trades page shows of the journal's results: its totals, and a page of closed trades."""

from datetime import datetime
from decimal import Decimal
from functools import lru_cache

from shared.portfolio.journal import Journal
from shared.portfolio.trades import Trade
from shared.render.plots import equity_curve


class Results:
    def __init__(self, journal: Journal) -> None:
        self.by_day = journal.by_day
        self.total_usd = sum(self.by_day.values(), Decimal())
        self.curve = equity_curve(self.by_day)
        self.assumed = sum(bool(trade.lapsed) for trade in journal.open_or_lapsed)


@lru_cache(maxsize=1)
def results_of(journal: Journal) -> Results:
    """`read_journal` returns the same object while nothing has changed."""
    return Results(journal)


def last_closed(journal: Journal, count: int, tag: str) -> tuple[list[Trade], int]:
    """The `count` trades that closed last, newest first, and how many there are in all."""
    if not tag:
        total = journal.trade_count - len(journal.open_trades)
        return journal.latest_closed(count, _closed_at)[::-1][:count], total
    tagged = [trade for trade in journal.trades if tag in trade.tags and not trade.open]
    return sorted(tagged, key=_closed_at)[::-1][:count], len(tagged)


def _closed_at(trade: Trade) -> datetime:
    return trade.closed_at or trade.opened_at
