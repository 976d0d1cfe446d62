"""Concerns from a DEFCON block, upcoming events and a closed market."""

from collections.abc import Iterator

from services.committee.analysis.concerns import Concern, note
from services.committee.analysis.earnings import past_moves_vs_stop
from services.committee.analysis.evidence import is_stale
from services.committee.evaluation import Evaluation, stale_label, usable
from services.committee.phrasing import when
from shared.events.contexts import Catalyst
from shared.events.recommendations import Plan
from shared.formats.numbers import show_span
from shared.formats.text import join_words, one_line
from shared.formats.times import show_day
from shared.trading.catalysts import high_impact_releases
from shared.trading.regime import defcon_block

EARNINGS_IMMINENT_DAYS = 3  # So that Monday's report counts on Friday.
EVENT_NEAR_DAYS = 14
MACRO_IMMINENT_DAYS = 1
MACRO_NEAR_DAYS = 7


def event_concerns(evaluation: Evaluation, plan: Plan | None) -> Iterator[Concern]:
    yield from _block(evaluation)
    if evaluation.is_reopened:
        yield note(f"the alert is {show_span(evaluation.now - evaluation.signal.fired_at)} old")
    yield from _ticker_events(evaluation, plan)
    yield from _macro_events(evaluation)
    if evaluation.context.market_closed:
        yield note("the market is closed, and the open may gap past these prices")


def _block(evaluation: Evaluation) -> Iterator[Concern]:
    """Apply the gatekeeper's DEFCON rule again, to the current regime."""
    signal, regime = evaluation.signal, evaluation.context.regime
    if defcon_block(signal, regime):
        level = f"DEFCON {regime.defcon}{stale_label(is_stale(regime, regime.defcon_source))}"
        bias = f" with a {regime.bias} bias" if regime.defcon == "ORANGE" else ""
        if signal.override:
            text = f"{level}{bias} blocks {evaluation.side}s, and your review skipped the gates"
            yield Concern("side_blocked", text, f"{level} blocks {evaluation.side}s")
        else:
            text = (
                f"{level}{bias} has begun to block {evaluation.side}s since the alert was admitted"
            )
            yield Concern("side_blocked", text, f"{level} now blocks {evaluation.side}s")
    elif signal.override:
        yield note("you asked for this review, so no gate was applied")


def _ticker_events(evaluation: Evaluation, plan: Plan | None) -> Iterator[Concern]:
    fact = evaluation.context.ticker_events
    if usable(fact) is None and evaluation.signal.asset == "stock":
        yield note("the earnings date is unknown")
    label = stale_label(fact.status == "stale")
    next_of_each_type = {event.type: event for event in reversed(evaluation.coming(fact))}
    for event in sorted(next_of_each_type.values(), key=lambda event: event.date):
        days, due = (event.date - evaluation.today).days, when(event.date, evaluation.today) + label
        if event.type == "earnings":
            concern = _earnings(event, days, due)
            yield concern._replace(text=concern.text + past_moves_vs_stop(evaluation, plan))
        elif days > EVENT_NEAR_DAYS:
            continue
        elif event.type == "ex_dividend":
            yield note(f"it goes ex-dividend {due}: mind short calls")
        else:
            name = _name(event)
            yield Concern("event_near", f"{name} is due {due}", f"{name} on {show_day(event.date)}")


def _earnings(event: Catalyst, days: int, due: str) -> Concern:
    if days <= EARNINGS_IMMINENT_DAYS:
        return Concern(
            "earnings_imminent",
            f"earnings are {due}: a gap can jump any stop, and options face a volatility crush",
            f"with earnings on {show_day(event.date)}, this is a bet on the report",
            "Look again once it is out",
        )
    if days <= EVENT_NEAR_DAYS:
        text = f"earnings are {due}: be out by then or size for a gap"
        return Concern("event_near", text, f"earnings on {show_day(event.date)}")
    return note(f"earnings are {due}: mind the expiry you pick")


def _macro_events(evaluation: Evaluation) -> Iterator[Concern]:
    fact, today = evaluation.context.macro_events, evaluation.today
    coming = evaluation.coming(fact)
    near = high_impact_releases(e for e in coming if (e.date - today).days <= MACRO_NEAR_DAYS)
    if not near:
        return
    soonest = min(near, key=lambda event: event.date)
    near = [soonest, *(event for event in near if event is not soonest)]
    dates = join_words([f"{_name(event)} {when(event.date, today)}" for event in near], most=2)
    text = f"high-impact macro{stale_label(fact.status == 'stale')}: {dates}"
    if (near[0].date - today).days <= MACRO_IMMINENT_DAYS:
        yield Concern("macro_imminent", text, f"{_name(near[0])} on {show_day(near[0].date)}")
    else:
        yield note(text)


def _name(event: Catalyst) -> str:
    return f'"{one_line(event.event, 40)}"'
