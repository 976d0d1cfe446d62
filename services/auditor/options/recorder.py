"""Records the quotes of cards' options, since a live source cannot give them afterwards."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from services.auditor.levels_and_start import grading_inputs
from services.auditor.options import recording
from services.auditor.options.card_option import card_option
from services.auditor.options.read_quotes import read_legs
from services.auditor.options.recording import Tracking
from shared.bus import Bus, Step, Worker
from shared.config.market_sources import market_source
from shared.config.settings import Settings
from shared.core.log import log
from shared.events.base import Event, Output, Timer
from shared.events.decisions import DecisionMade
from shared.events.outcomes import (
    TRACKED_TRAIL,
    OptionQuoted,
    OptionTracked,
    QuotesDue,
    SignalGraded,
    quotes_trail,
)
from shared.events.recommendations import RecommendationMade
from shared.market.deadlines import LONG_DEADLINE_SECONDS, NoAnswer, ask
from shared.market.quotes import is_quote_stale
from shared.market.source import Market, NoData, SourceFailed
from shared.views.card import card_view

GROUP = "option-quotes"
READS = (RecommendationMade, DecisionMade, SignalGraded, QuotesDue)
MAX_TRACKED = 500  # The latest events of the trail. An older card's grade is modelled.


def worker(market: Market, settings: Settings) -> Worker:
    is_remote = market_source(settings.market_data).is_remote

    async def handle(step: Step[Event]) -> list[Output]:
        if not is_remote:  # A folder can be read as of the past.
            return []
        changed = dict.fromkeys(each.subject for each in step.events if _may_change(each))
        outputs = [out for signal_id in changed for out in await _track(step, signal_id)]
        if any(isinstance(each, QuotesDue) for each in step.events):
            outputs += await _run_round(step.bus, market)
        return outputs

    return Worker(GROUP, READS, handle, batch=100, low_priority=True)


def _may_change(event: Event) -> bool:
    match event:
        case RecommendationMade():
            return bool(event.options and event.options.candidates) or event.revision > 1
        case DecisionMade():
            return (event.choice or 1) > 1
    return isinstance(event, SignalGraded) and bool(event.option or event.option_problem)


async def _track(step: Step[Event], signal_id: str) -> list[Output]:
    """Start, change or end the tracking of a card's option."""
    own = [each for each in await step.bus.trail(signal_id) if each.subject == signal_id]
    card, now, wanted = card_view(own), step.now(), None
    option, inputs = card_option(card), grading_inputs(own, card)
    if option and inputs and not any(isinstance(each, SignalGraded) for each in own):
        wanted = recording.track(option, inputs, now)
    known = _tracking(await step.trail(quotes_trail(signal_id)))
    if wanted is None:
        is_running = known and now < known.option.until and not known.has("exit")
        return [replace(known.option, at=now, until=now)] if known and is_running else []
    if known and replace(known.option, at=now) == wanted:
        return []
    return [wanted, Timer(QuotesDue(at=recording.next_round(now)))]


async def _run_round(bus: Bus, market: Market) -> list[Output]:
    now, events = bus.clock(), await bus.trail(TRACKED_TRAIL, last=MAX_TRACKED)
    latest = {each.subject: each for each in events if isinstance(each, OptionTracked)}
    if not (running := [subject for subject, each in latest.items() if now < each.until]):
        return []
    quoted: list[OptionQuoted] = []
    after = now
    if recording.is_quoting(now):
        trails = (await bus.trails(running)).values()
        trackings = [found for trail in trails if (found := _tracking(trail.events))]
        if failure := await _record(market, trackings, now, quoted):
            log.warning("recording option quotes is paused", cause=failure.note)
            after += recording.PAUSE_AFTER_FAILURE - recording.ROUND
    return [*quoted, Timer(QuotesDue(at=recording.next_round(max(after, bus.clock()))))]


async def _record(
    market: Market, trackings: Sequence[Tracking], now: datetime, quoted: list[OptionQuoted]
) -> NoAnswer | None:
    """Add to `quoted`, one request at a time, until the source fails. Cards need it more."""
    prices: dict[str, float] = {}
    for option in recording.tickers_to_check(trackings, now):
        price = await ask(_price(market, option, now), within_seconds=LONG_DEADLINE_SECONDS)
        if isinstance(price, NoAnswer):
            return price
        prices |= price
    for option, cause in recording.quotes_wanted(trackings, prices, now):
        read = read_legs(market, option.ticker, option.asset, option.legs, now)
        if isinstance(found := await ask(read, within_seconds=LONG_DEADLINE_SECONDS), NoAnswer):
            return found
        legs, at, spot = found or ((), now, None)
        quoted.append(
            OptionQuoted(
                at=now, signal_id=option.signal_id, cause=cause, legs=legs, quoted_at=at, price=spot
            )
        )
    return None


async def _price(market: Market, option: OptionTracked, now: datetime) -> dict[str, float]:
    """Empty if the source works but has no current price of this ticker."""
    try:
        quote = await market.quote(option.ticker, option.asset, now)
    except SourceFailed:
        raise
    except NoData:
        return {}
    return {} if is_quote_stale(quote.at, option.asset, now) else {option.ticker: quote.price}


def _tracking(trail: Sequence[Event]) -> Tracking | None:
    found = None
    for event in trail:
        if isinstance(event, OptionTracked):
            found = Tracking(event, ())
        elif found and isinstance(event, OptionQuoted):
            found = Tracking(found.option, (*found.quoted, event))
    return found
