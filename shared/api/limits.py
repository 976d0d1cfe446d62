"""Reads the state of the loss limits."""

import asyncio
from datetime import date, datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from shared.api.book import merge_book
from shared.bus import Bus
from shared.bus.recovery.loss_records import read_losses
from shared.config.rules import RiskRules
from shared.events.book import MergedBook
from shared.events.journal import JournalChanged
from shared.events.limits import Limit
from shared.portfolio.journal import Journal
from shared.portfolio.limits import Realised, check_limits, limits_in_force, realised_in
from shared.portfolio.open_risk import open_risk
from shared.portfolio.own_fills import OwnFills, larger_risk, own_fills, with_doubt
from shared.store.journal import read_ledger
from shared.trading.hours import new_york_date


class _Read(NamedTuple):
    journal: Journal
    day: date
    realised: Realised
    own: tuple[OwnFills, Realised] | None  # None if every fill is confirmed.


_latest: WeakKeyDictionary[Bus, _Read] = WeakKeyDictionary()


async def read_limits(
    bus: Bus, book: MergedBook | None, risk: RiskRules, at: datetime | None = None
) -> tuple[Limit, ...]:
    """The limits that are on, now or `at` an earlier day. Open risk needs the `book`.

    They are unknown while a loss of the journal's entries is not acknowledged.
    """
    if not (in_force := limits_in_force(risk)):
        return ()
    now = at or bus.clock()
    ledger, losses = await asyncio.gather(read_ledger(bus), read_losses(bus))
    if any(JournalChanged.stream in loss.entries for loss in losses.open):
        return check_limits(None, None, risk, now)
    at_risk = open_risk(book) if book and "open_risk" in in_force else None
    journal, day = ledger.journal(bus.clock()), new_york_date(now)
    if not (read := _latest.get(bus)) or read[:2] != (journal, day):
        own = own_fills(ledger, bus.clock()) if journal.unconfirmed else None
        checked = (own, realised_in(own.journal, day)) if own else None
        read = _latest[bus] = _Read(journal, day, realised_in(journal, day), checked)
    if not read.own:
        return check_limits(read.realised, at_risk, risk, now)
    own, own_realised = read.own
    if book and at_risk:
        merged = await merge_book(bus, book.file, instead=own.journal)
        at_risk = larger_risk(at_risk, merged.book, own)
    alone = {each.name: each for each in check_limits(own_realised, None, risk, now)}
    limits = check_limits(read.realised, at_risk, risk, now)
    return tuple(with_doubt(each, alone.get(each.name)) for each in limits)
