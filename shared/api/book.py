"""The merged book: read it, value it, and take an unfilled Take off it."""

import asyncio
from datetime import datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from shared.api.requests import read_trail
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.base import Requester
from shared.events.book import CLEARED_TAKES_TRAIL, MergedBook, TakeCleared
from shared.events.contexts import Book, Fact
from shared.events.decisions import TAKES_TRAIL, DecisionMade
from shared.facts.histories import read_histories
from shared.market.marks import read_marks
from shared.market.source import Market
from shared.portfolio.file_holdings import file_holdings
from shared.portfolio.holdings import holding_of
from shared.portfolio.journal import Journal
from shared.portfolio.merge import JournalIndex, merge
from shared.portfolio.takes import sort_takes, with_card_stops
from shared.portfolio.valuation import BENCHMARK, Valuation, value_holdings
from shared.store.journal import read_journal
from shared.views.journal_text import lapse_warning

MAX_TAKES = 50
JOURNAL_ALONE = "journal"  # The source of an empty file, for a trader who keeps none.


_indexes: WeakKeyDictionary[Bus, JournalIndex] = WeakKeyDictionary()


class Merged(NamedTuple):
    book: MergedBook
    takes_in_file: list[str]  # Those that a row now shows, and that are not yet recorded as such.


async def merge_book(
    bus: Bus, file: Fact[Book], *, file_exists: bool = True, instead: Journal | None = None
) -> Merged:
    """Add the journal, or one given `instead`, and the unfilled Takes to the positions file."""
    journal, trails = await asyncio.gather(
        read_journal(bus), bus.trails([TAKES_TRAIL, CLEARED_TAKES_TRAIL], MAX_TAKES)
    )
    if instead:
        journal, index = instead, JournalIndex(instead)
    elif (known := _indexes.get(bus)) and known.journal is journal:
        index = known
    else:
        index = _indexes[bus] = JournalIndex(journal)
    rows, saved_at = (file_holdings(file.value.positions), file.at) if file.value else ([], None)
    holdings, disagreements = merge(index, rows, saved_at)
    events = [event for trail in trails.values() for event in trail.events]
    takes = sort_takes(events, index, rows, saved_at, bus.clock())
    if journal.tickers and not file_exists:
        file = Fact(source=JOURNAL_ALONE, status="ok", value=Book())
    book = MergedBook(
        file=file,
        holdings=with_card_stops((*holdings, *takes.legs), events, journal),
        takes=tuple(takes.unfilled),
        disagreements=tuple(disagreements),
        lapses=tuple(map(lapse_warning, journal.recently_lapsed(bus.clock()))),
        cash_usd=journal.cash_usd,
        has_journal=bool(journal.tickers),
    )
    return Merged(book, takes.in_file)


async def value_book(market: Market, book: MergedBook, rate_pct: float, now: datetime) -> Valuation:
    """Marks are read first, so that the bars for the betas cannot use up their requests."""
    if not (holdings := book.holdings):
        return Valuation((), now, market.name)
    wanted = [*holdings, holding_of(BENCHMARK, holdings[0].quantity)]
    marks = await read_marks(market, wanted, now)
    known = [each for each in holdings if each.ticker not in marks.other_coins]
    histories = await read_histories(market, known, now)
    return await asyncio.to_thread(value_holdings, holdings, marks, histories, rate_pct / 100, now)


async def mark_not_filled(bus: Bus, signal_id: str, by: Requester) -> str:
    """Take a Take off the book, and return the reply. The decision itself stays on record."""
    trail = await read_trail(bus, signal_id)
    if not any(isinstance(e, DecisionMade) and e.request.decision == "TAKE" for e in trail):
        raise UserError(f"{signal_id} was not taken")
    if signal_id in (await read_journal(bus)).signal_ids:
        raise UserError(f"{signal_id} has a fill in the journal: remove that if it is wrong")
    if not any(isinstance(e, TakeCleared) and e.reason == "not_filled" for e in trail):
        await bus.append(
            TakeCleared(at=bus.clock(), signal_id=signal_id, reason="not_filled", by=by)
        )
    return f"{signal_id} was not filled, and no longer counts in the book."
