"""Build one signal's context from the sources and the stored trails."""

import asyncio
import time
from datetime import datetime
from typing import Any

import structlog

from services.context.decide import book_facts
from services.context.earnings.moves import is_in_window
from services.context.earnings_outlook import build_outlook
from services.context.merged_book import read_with_sectors
from services.context.other_signals import read_other_signals
from services.context.regime.refresh import refresh
from services.context.sources import Sources
from services.context.trader_files import NOT_KEPT
from shared.api.iv_rank import read_iv_rank
from shared.api.limits import read_limits
from shared.bus import Bus
from shared.events.alerts import Signal
from shared.events.contexts import Context
from shared.events.lessons import PastOutcomes, kind_trail, ticker_trail
from shared.events.verdicts import BREAKERS_TRAIL, BreakerStored
from shared.facts import FACTS
from shared.facts.option_chain import read_chain, slice_for_trade
from shared.facts.read import read_fact
from shared.market.deadlines import seconds_left
from shared.market.sectors import UNKNOWN
from shared.trading.cfds import is_market_closed
from shared.views.lessons import (
    MAX_RECENT_LESSONS,
    card_lessons,
    kind_of,
    known_by,
    past_outcomes,
    ticker_of,
)

log = structlog.get_logger()

_OWN_BREAKERS = 48


async def gather_context(bus: Bus, sources: Sources, signal: Signal) -> Context:
    """Trails are read from the bus, not the step: a new breaker should not cause a retry."""
    now, started = bus.clock(), time.monotonic()
    stored = await bus.trail(BREAKERS_TRAIL, last=_OWN_BREAKERS)
    own = [event.breaker for event in stored if isinstance(event, BreakerStored)]
    wanted = [each for each in FACTS if each.applies_to(signal)]
    view, hindsight, values, (breakers, catalysts, held), chain, iv_rank = await asyncio.gather(
        refresh(bus, sources),
        read_past_outcomes(bus, signal, now),
        asyncio.gather(*(read_fact(each, sources.market, signal, now) for each in wanted)),
        asyncio.gather(
            sources.breakers(own, now),
            sources.catalysts(signal, now),
            read_with_sectors(bus, sources.settings.positions_file, sources.market),
        ),
        read_chain(sources.market, signal, sources.settings.rules, now),
        read_iv_rank(bus, signal.ticker, now),
    )
    facts: dict[str, Any] = {each.field: value for each, value in zip(wanted, values, strict=True)}
    quote, sector = facts["quote"], facts["sector"]
    ticker_events, macro_events, earnings = catalysts
    book, sectors = held
    if book.file.value is None and sources.settings.positions_file is not NOT_KEPT:
        log.warning("positions unknown", cause=book.file.note)
    held_as = "" if signal.foreign_venue else signal.ticker  # The US ticker is another company.
    facts |= book_facts(book, sectors, held_as, sector.value or UNKNOWN)
    outlook = None
    if earnings and is_in_window(earnings, signal, chain, now):
        seconds = seconds_left(started)
        outlook = await build_outlook(bus, sources, signal, quote, earnings.date, now, seconds)
    return Context(
        regime=view.in_force(bus.clock()),
        readings=view.observed.readings if view.observed else (),
        breakers=breakers,
        ticker_events=ticker_events,
        macro_events=macro_events,
        market_closed=is_market_closed(signal, now),
        chain=chain and slice_for_trade(chain, signal, quote, now),
        iv_rank=iv_rank if chain and chain.value else None,
        next_earnings=earnings,
        other_signals=await read_other_signals(bus, signal, sources.settings.rules.gates, now),
        hindsight=hindsight,
        earnings=outlook,
        limits=await read_limits(bus, book, sources.settings.rules.risk),
        **facts,
    )


async def read_past_outcomes(bus: Bus, signal: Signal, now: datetime) -> PastOutcomes:
    """The lessons that apply to a signal, at a cost that does not grow with history."""
    subjects = [ticker_trail(ticker_of(signal)), kind_trail(kind_of(signal))]
    last = MAX_RECENT_LESSONS
    while True:  # Lessons from the future or from a study are skipped, so read on for enough.
        trails = (await bus.trails(subjects, last)).values()
        known = [known_by(now, card_lessons(trail.events)) for trail in trails]
        if all(
            len(lessons) == MAX_RECENT_LESSONS or trail.length <= last
            for lessons, trail in zip(known, trails, strict=True)
        ):
            return past_outcomes(signal, *known)
        last *= 2
