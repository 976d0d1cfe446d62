"""Reads the state of the loss limits."""

import asyncio
from datetime import date, datetime
from weakref import WeakKeyDictionary

from shared.bus import Bus
from shared.bus.recovery.loss_records import read_losses
from shared.config.rules import RiskRules
from shared.events.book import MergedBook
from shared.events.journal import JournalChanged
from shared.events.limits import Limit
from shared.portfolio.journal import Journal
from shared.portfolio.limits import Realised, check_limits, limits_in_force, realised_in
from shared.portfolio.open_risk import open_risk
from shared.store.journal import read_journal
from shared.trading.hours import new_york_date

_latest: WeakKeyDictionary[Bus, tuple[Journal, date, Realised]] = WeakKeyDictionary()


async def read_limits(
    bus: Bus, book: MergedBook | None, risk: RiskRules, at: datetime | None = None
) -> tuple[Limit, ...]:
    """The limits that are on, now or `at` an earlier day. Open risk needs the `book`.

    They are unknown while a loss of the journal's entries is not acknowledged.
    """
    if not (in_force := limits_in_force(risk)):
        return ()
    now = at or bus.clock()
    journal, losses = await asyncio.gather(read_journal(bus), read_losses(bus))
    if any(JournalChanged.stream in loss.entries for loss in losses.open):
        return check_limits(None, None, risk, now)
    at_risk = open_risk(book) if book and "open_risk" in in_force else None
    day = new_york_date(now)
    if bus not in _latest or _latest[bus][:2] != (journal, day):
        _latest[bus] = journal, day, realised_in(journal, day)
    return check_limits(_latest[bus][2], at_risk, risk, now)
