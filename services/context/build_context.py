"""Build one signal's context from the sources and the stored trails."""

import asyncio
import time
from datetime import datetime
from functools import partial
from typing import Any

from services.context.decide import Breakers, book_facts
from services.context.earnings.moves import is_in_window
from services.context.earnings_outlook import build_outlook
from services.context.merged_book import read_with_sectors
from services.context.other_signals import read_other_signals
from services.context.past_outcomes import read_past_outcomes
from services.context.regime.refresh import refresh
from services.context.sources import Sources
from services.context.trader_files import NOT_KEPT
from shared.api.iv_rank import read_iv_rank
from shared.api.limits import read_limits
from shared.bus import Bus
from shared.core.log import log
from shared.events.alerts import Signal
from shared.events.book import MergedBook
from shared.events.contexts import Context, Fact
from shared.events.lessons import PastOutcomes
from shared.events.limits import Limit
from shared.events.verdicts import BREAKERS_TRAIL, BreakerStored
from shared.facts import FACTS
from shared.facts.option_chain import read_chain, slice_for_trade
from shared.facts.read import read_facts
from shared.market.deadlines import seconds_left, together
from shared.market.priority import sharing_reads
from shared.market.sectors import UNKNOWN
from shared.trading.cfds import is_market_closed
from shared.views.regime import RegimeView

_OWN_BREAKERS = 48


async def gather_context(bus: Bus, sources: Sources, signal: Signal) -> Context:
    """Trails are read from the bus, not the step: a new breaker should not cause a retry."""
    settings, now = sources.settings, bus.clock()
    if sources.news:
        sources.news.start(signal, now)
    with sharing_reads():
        view, (book, sectors), fields, hindsight = await asyncio.gather(
            refresh(bus, sources),
            read_with_sectors(bus, settings.positions_file, sources.market),
            _read_fields(bus, sources, signal, now, {}),
            read_past_outcomes(bus, signal, now),
        )
    if book.file.value is None and settings.positions_file is not NOT_KEPT:
        log.warning("positions unknown", cause=book.file.note)
    limits = await read_limits(bus, book, settings.rules.risk)
    if sources.news:
        fields |= await sources.news.take(signal, now)
    return _assemble(signal, fields, view, (book, sectors), limits, hindsight, bus.clock())


async def build_context(
    bus: Bus,
    sources: Sources,
    signal: Signal,
    view: RegimeView,
    held: tuple[MergedBook, dict[str, str]],
    limits: tuple[Limit, ...],
    hindsight: PastOutcomes,
    facts: dict[str, Fact[Any]] | None,
) -> Context:
    """For a backtest, which already has the regime, the book, the limits and the track record."""
    now = bus.clock()
    fields = await _read_fields(bus, sources, signal, now, facts or {})
    return _assemble(signal, fields, view, held, limits, hindsight, now)


def _assemble(
    signal: Signal,
    fields: dict[str, Any],
    view: RegimeView,
    held: tuple[MergedBook, dict[str, str]],
    limits: tuple[Limit, ...],
    hindsight: PastOutcomes,
    now: datetime,
) -> Context:
    held_as = "" if signal.foreign_venue else signal.ticker  # The US ticker is another company.
    return Context(
        regime=view.in_force(now),
        readings=view.observed.readings if view.observed else (),
        limits=limits,
        hindsight=hindsight,
        **book_facts(*held, held_as, fields["sector"].value or UNKNOWN),
        **fields,
    )


async def _read_fields(
    bus: Bus, sources: Sources, signal: Signal, now: datetime, known: dict[str, Fact[Any]]
) -> dict[str, Any]:
    """The fields of a context that come from market data, calendars and trails."""
    started, market, rules = time.monotonic(), sources.market, sources.settings.rules
    wanted = [each for each in FACTS if each.field not in known]
    read, breakers, (ticker_events, macro_events, earnings), chain = await together(
        partial(read_facts, wanted, market, signal, now),
        partial(_read_breakers, bus, sources, now),
        partial(sources.catalysts, signal, now),
        partial(read_chain, market, signal, rules, now),
    )
    facts: dict[str, Any] = known | read
    quote, outlook = facts["quote"], None
    if earnings and is_in_window(earnings, signal, chain, now):
        seconds = seconds_left(started)
        outlook = await build_outlook(bus, sources, signal, quote, earnings.date, now, seconds)
    return facts | {
        "breakers": breakers,
        "ticker_events": ticker_events,
        "macro_events": macro_events,
        "market_closed": is_market_closed(signal, now),
        "chain": chain and slice_for_trade(chain, signal, quote, now),
        "iv_rank": await read_iv_rank(bus, signal.ticker, now) if chain and chain.value else None,
        "next_earnings": earnings,
        "other_signals": await read_other_signals(bus, signal, rules.gates, now),
        "earnings": outlook,
    }


async def _read_breakers(bus: Bus, sources: Sources, now: datetime) -> Fact[Breakers]:
    stored = await bus.trail(BREAKERS_TRAIL, last=_OWN_BREAKERS)
    return await sources.breakers([e.breaker for e in stored if isinstance(e, BreakerStored)], now)
