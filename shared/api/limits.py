"""Reads the state of the loss limits."""

import asyncio
import math
from datetime import datetime
from weakref import WeakKeyDictionary

from shared.api.journal_cache import once_per_journal
from shared.bus import Bus
from shared.bus.recovery.loss_records import read_losses
from shared.config.rules import RiskRules
from shared.events.book import Holding, MergedBook
from shared.events.journal import JournalChanged
from shared.events.limits import Limit
from shared.portfolio.journal import Journal
from shared.portfolio.limits import check_limits, limits_in_force, realised_in
from shared.portfolio.open_risk import open_risk
from shared.store.journal import read_journal
from shared.views.card import card_view

_realised_in = once_per_journal(realised_in)
_taken_stops: WeakKeyDictionary[Bus, dict[str, float]] = WeakKeyDictionary()  # By signal id.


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
    at_risk = None
    if book and "open_risk" in in_force:
        at_risk = open_risk(book, await _read_stops(bus, book, journal))
    return check_limits(_realised_in(journal), at_risk, risk, now)


async def _read_stops(bus: Bus, book: MergedBook, journal: Journal) -> dict[Holding, float]:
    """The stop that the trader last set for each holding of shares, or else its card's."""
    shares = [each for each in book.holdings if not each.right and each.source != "file"]
    on_cards = _taken_stops.setdefault(bus, {})
    if wanted := {each.signal_id for each in shares if each.signal_id} - on_cards.keys():
        for signal_id, trail in (await bus.trails(wanted)).items():
            card = card_view(trail.events)
            if card.made and card.made.plan:
                on_cards[signal_id] = card.made.plan.stop
    stops = {}
    for each in shares:
        trade = journal.by_id.get(each.trade_id or "")
        stop, splits = on_cards.get(each.signal_id or ""), trade.splits if trade else ()
        if trade and trade.stop:
            moved_at = max(move.at for move in trade.moves if move.stop)
            stop, splits = trade.stop, tuple(split for split in splits if split[0] > moved_at)
        if stop:
            stops[each] = stop / math.prod(float(ratio) for _, ratio in splits)
    return stops
