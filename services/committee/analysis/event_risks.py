"""Concerns from a DEFCON block, events inside the hold and a closed market."""

from collections.abc import Iterator

from services.committee.analysis.concerns import Concern, note
from services.committee.analysis.earnings import past_moves_vs_stop
from services.committee.analysis.regime_evidence import is_stale
from services.committee.evaluation import Evaluation, stale_label, usable
from services.committee.phrasing import when
from shared.events.contexts import CATALYST_DAYS, Catalyst, Fact
from shared.events.recommendations import Plan
from shared.formats.numbers import show_span
from shared.formats.text import join_words, one_line
from shared.formats.times import show_day
from shared.trading.catalysts import high_impact_releases
from shared.trading.hours import keeps_nyse_hours, session
from shared.trading.regime import defcon_block

EARNINGS_IMMINENT_DAYS = 3  # So that Monday's report counts on Friday.
MACRO_IMMINENT_DAYS = 1


def event_concerns(evaluation: Evaluation, plan: Plan | None) -> Iterator[Concern]:
    yield from _block(evaluation)
    if evaluation.is_reopened:
        yield note(
            "old_alert",
            f"the alert is {show_span(evaluation.now - evaluation.signal.fired_at)} old",
        )
    yield from _earnings(evaluation, plan)
    yield from _other_ticker_events(evaluation)
    yield from _macro_events(evaluation)
    if evaluation.context.market_closed:
        yield note("market_closed", "the market is closed, and the open may gap past these prices")
    elif _runs_overnight(evaluation):
        yield note("overnight", "the hold runs past the close, and the open may gap past the stop")


def _runs_overnight(evaluation: Evaluation) -> bool:
    """Whether a hold of minutes or hours that looks like a day trade has started too late."""
    return (
        _keeps_nyse_hours(evaluation)
        and evaluation.hold_sessions < 1
        and not evaluation.is_day_trade
    )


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
        yield note("no_gates", "you asked for this review, so no gate was applied")


def _earnings(evaluation: Evaluation, plan: Plan | None) -> Iterator[Concern]:
    """Companies report outside the session, so a day trade cannot be caught by the gap."""
    fact = evaluation.context.ticker_events
    if (report := evaluation.next_earnings) is None:
        if usable(fact) is None and evaluation.is_company and not evaluation.is_day_trade:
            yield note("earnings_vs_hold", "the earnings date is unknown")
        return
    days, day = (report.date - evaluation.today).days, show_day(report.date)
    due = f"earnings are {when(report.date, evaluation.today)}{stale_label(fact.status == 'stale')}"
    past = past_moves_vs_stop(evaluation, plan)
    if evaluation.is_day_trade:
        if days <= 1:
            yield note("earnings_vs_hold", f"{due}: be out by the close")
    elif report.date > evaluation.last_day:
        if days <= CATALYST_DAYS:
            yield note("earnings_vs_hold", f"{due}, after the hold: mind the expiry you pick{past}")
    elif days <= EARNINGS_IMMINENT_DAYS:
        yield Concern(
            "earnings_imminent",
            f"{due}: a gap can jump any stop, and options face a volatility crush{past}",
            f"with earnings on {day}, this is a bet on the report",
            "Look again once it is out",
            topic="earnings_vs_hold",
        )
    else:
        text = f"{due}: be out by then or size for a gap{past}"
        yield Concern("event_near", text, f"earnings on {day}", topic="earnings_vs_hold")


def _other_ticker_events(evaluation: Evaluation) -> Iterator[Concern]:
    fact = evaluation.context.ticker_events
    if not (events := [each for each in _inside_hold(evaluation, fact) if each.type != "earnings"]):
        return
    next_of_each_type = {event.type: event for event in reversed(events)}
    for event in sorted(next_of_each_type.values(), key=lambda event: event.date):
        due = when(event.date, evaluation.today) + stale_label(fact.status == "stale")
        if event.type == "ex_dividend":
            yield note("ex_dividend", f"it goes ex-dividend {due}: mind short calls")
        else:
            name = _name(event)
            yield Concern("event_near", f"{name} is due {due}", f"{name} on {show_day(event.date)}")


def _inside_hold(evaluation: Evaluation, calendar: Fact[tuple[Catalyst, ...]]) -> list[Catalyst]:
    """A calendar gives no hours, so the whole of the hold's first and last days counts."""
    return [event for event in evaluation.coming(calendar) if event.date <= evaluation.last_day]


def _macro_events(evaluation: Evaluation) -> Iterator[Concern]:
    fact, today = evaluation.context.macro_events, evaluation.today
    if not (events := _inside_hold(evaluation, fact)):
        return
    is_past = has_closed_today(evaluation)
    coming = (each for each in events if each.date > today or not is_past)
    near = high_impact_releases(coming)
    if not near:
        return
    near.sort(key=lambda event: (event.date - today).days // 7)  # The coming week's first.
    soonest = min(near, key=lambda event: event.date)
    near = [soonest, *(event for event in near if event is not soonest)]
    dates = join_words([f"{_name(event)} {when(event.date, today)}" for event in near], most=2)
    text = f"high-impact macro{stale_label(fact.status == 'stale')}: {dates}"
    if (near[0].date - today).days <= MACRO_IMMINENT_DAYS:
        yield Concern("macro_imminent", text, f"{_name(near[0])} on {show_day(near[0].date)}")
    else:
        yield note("macro", text)


def has_closed_today(evaluation: Evaluation) -> bool:
    """By the close, the day's releases are out and in the price."""
    today = session(evaluation.today)
    return _keeps_nyse_hours(evaluation) and today is not None and today.closes <= evaluation.now


def _keeps_nyse_hours(evaluation: Evaluation) -> bool:
    return keeps_nyse_hours(evaluation.signal.asset) and not evaluation.signal.foreign_venue


def _name(event: Catalyst) -> str:
    return f'"{one_line(event.event, 40)}"'
