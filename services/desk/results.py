"""Closed trades and daily profit, worked out once for each state of the journal."""

from collections import defaultdict
from datetime import date
from decimal import Decimal

from shared.portfolio.journal import Journal
from shared.render.plots import equity_curve
from shared.trading.hours import new_york_date


class Results:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        closed = [trade for trade in journal.trades if not trade.open]
        self.closed = sorted(closed, key=lambda trade: trade.closed_at or trade.opened_at)[::-1]
        self.by_day: dict[date, Decimal] = defaultdict(Decimal)
        for each in journal.realisations:
            self.by_day[new_york_date(each.at)] += each.profit_usd
        self.total_usd = sum(self.by_day.values(), Decimal())
        self.curve = equity_curve(self.by_day)
        self.assumed = sum(bool(trade.lapsed) for trade in journal.trades)


_latest = [Results(Journal())]


def results_of(journal: Journal) -> Results:
    """`read_journal` returns the same object while nothing has changed."""
    if journal is not _latest[0].journal:
        _latest[0] = Results(journal)
    return _latest[0]
