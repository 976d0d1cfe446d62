"""Gather past moves, the option chain and lessons for a coming earnings report."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import partial

from services.context.earnings.edgar_moves import MovesFound
from services.context.earnings.moves import (
    Moves,
    is_enough,
    moves_fact,
    recorded_moves,
    study_lessons,
)
from services.context.sources import Sources
from shared.bus import Bus
from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.contexts import EarningsOutlook, Fact
from shared.events.earnings_studies import study_trail
from shared.facts.option_chain import read_expiries, slice_for_straddle
from shared.formats.text import one_line
from shared.market.deadlines import MAX_NOTE_CHARS
from shared.market.edgar.client import Edgar
from shared.market.expiries import Expiries

_STUDY = "earnings study"
_STUDY_EVENTS = 500  # Ten years of quarters, with room for those that were skipped.
_NOT_ASKED = MovesFound([], "a replay does not ask EDGAR")


async def build_outlook(
    bus: Bus,
    sources: Sources,
    signal: Signal,
    quote: Fact[float],
    on: date,
    now: datetime,
    within_seconds: float,
) -> EarningsOutlook:
    trail = await bus.trail(study_trail(signal.ticker), last=_STUDY_EVENTS)
    past_moves = partial(_past_moves, sources, signal.ticker, trail, on, now)
    past_moves()  # It starts any read of EDGAR, which may be done by the time the chain is.
    chain = None
    if signal.asset in ("stock", "index"):
        wanted = Expiries.first_after(on)
        whole = await read_expiries(sources.market, signal, now, wanted, within_seconds)
        chain = slice_for_straddle(whole, signal, quote)
    lessons = study_lessons(trail, now)
    return EarningsOutlook(on=on, moves=past_moves(), chain=chain, lessons=lessons)


def _past_moves(
    sources: Sources, ticker: str, trail: Sequence[Event], on: date, now: datetime
) -> Fact[Moves]:
    studied = recorded_moves(trail)
    if is_enough(recorded := moves_fact(studied, _STUDY, on, now)):
        return recorded
    read = sources.edgar_moves.of(ticker, now) if sources.edgar_moves else _NOT_ASKED
    problem = read.problem and one_line(read.problem, MAX_NOTE_CHARS)
    # If only the study's few moves are known, the card says why EDGAR gave no more.
    recorded = moves_fact(studied, _STUDY, on, now, problem)
    filed = moves_fact(read.moves, Edgar.name, on, now, problem)
    return max(filed, recorded, key=lambda fact: (fact.status == "ok", len(fact.value or ())))
