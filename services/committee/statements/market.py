"""Facts about the market as a whole, and about coming events against the hold and the expiry."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date

from services.committee.analysis.event_risks import has_closed_today
from services.committee.analysis.regime_evidence import is_stale
from services.committee.evaluation import Evaluation, stale_label, usable
from services.committee.phrasing import one_decimal
from services.committee.statements.line import MAX_LISTED, Line, due, plain, stale
from shared.events.contexts import CATALYST_DAYS, Catalyst
from shared.events.regime import Reading
from shared.formats.numbers import show_number
from shared.formats.text import join_words, one_line
from shared.formats.times import show_day
from shared.trading.catalysts import high_impact_releases, is_high_impact

# An exact VIX would date a crisis.
_VIX_LEVELS, _VIX_BANDS = (15, 20, 30), ("under 15", "15 to 20", "20 to 30", "over 30")


def regime_lines(evaluation: Evaluation) -> Iterator[Line]:
    context, regime = evaluation.context, evaluation.context.regime
    apart = "" if evaluation.follows_equities else ", which is for stocks and may not bear on this"
    is_measured = regime.status != "unavailable"
    for name, label, value, source in (
        ("bias", "the market bias", regime.bias, regime.bias_source),
        ("defcon", "DEFCON", regime.defcon, regime.defcon_source),
    ):
        if is_measured or source == "pin":
            pinned = "pinned at " if source == "pin" else ""
            old = stale_label(is_stale(regime, source))
            yield plain(name, f"{label} is {pinned}{value}{old}{apart}")
    if is_measured and regime.vix is not None:
        # A full pin makes the regime "ok", but its VIX is still only as fresh as its source.
        states = [each.status for each in context.readings if each.vix == regime.vix]
        old = stale_label("ok" not in (states or [regime.status]))
        band = _VIX_BANDS[bisect_right(_VIX_LEVELS, regime.vix)]
        yield Line("vix", f"VIX is at {one_decimal(regime.vix)}{old}", f"VIX is {band}{old}")
    scored = [r for r in context.readings if r.status != "unavailable" and r.score is not None]
    for number, reading in enumerate(scored[:MAX_LISTED], 1):
        yield Line(f"regime_score_{number}", _composite(reading), quoted=True)


def _composite(reading: Reading) -> str:
    factors = [(name, score) for name, score in reading.factors.items() if score]
    strongest = sorted(factors, key=lambda each: -abs(each[1]))[:MAX_LISTED]
    named = [f'"{one_line(name, 30)}" ({show_number(round(n, 2))})' for name, n in strongest]
    return (
        f'"{one_line(reading.source, 30)}" scores the market '
        f"{show_number(round(reading.score or 0, 2))}{stale_label(reading.status == 'stale')}"
        + (f", mostly from {join_words(named)}" if named else "")
    )


def earnings_lines(evaluation: Evaluation, expiry: date | None) -> Iterator[Line]:
    if (report := evaluation.next_earnings) is None:
        if evaluation.is_company:
            yield plain("earnings_vs_hold", "the earnings date is unknown")
        return
    day, (_, wait) = evaluation.earnings_day(report.date), due(evaluation, report.date)
    hold = _against_hold(evaluation, report.date)
    if evaluation.is_day_trade:
        hold = "outside the session that this trade is held for"
    yield Line("earnings_vs_hold", f"earnings on {day} fall {hold}", f"earnings {wait} fall {hold}")
    if expiry:
        order = _against_expiry(report.date, expiry)
        yield Line(
            "earnings_vs_expiry",
            f"earnings on {day} fall {order} the option's {show_day(expiry)} expiry",
            f"earnings fall {order} the option's expiry",
        )


def calendar_lines(evaluation: Evaluation, expiry: date | None) -> Iterator[Line]:
    """High-impact releases keep their place in a crowded calendar."""
    context = evaluation.context
    coming = evaluation.coming(context.macro_events)
    if has_closed_today(evaluation):
        coming = [each for each in coming if each.date > evaluation.today]
    major = high_impact_releases(coming)
    macro = [*major, *(each for each in coming if each not in major)][:MAX_LISTED]
    own = [each for each in evaluation.coming(context.ticker_events) if each.type != "earnings"]
    for name, fact, events in (
        ("macro", context.macro_events, sorted(macro, key=lambda each: each.date)),
        ("event", context.ticker_events, own[:MAX_LISTED]),
    ):
        for number, event in enumerate(events, 1):
            yield _event(evaluation, f"{name}_{number}", event, expiry, stale(fact))
    if not major and usable(context.macro_events) is not None:
        text = f"the calendar lists no high-impact macro event within {CATALYST_DAYS} days"
        yield plain("no_macro", text + stale(context.macro_events))


def _event(
    evaluation: Evaluation, name: str, event: Catalyst, expiry: date | None, old: str
) -> Line:
    dated, wait = due(evaluation, event.date)
    place = _against_hold(evaluation, event.date)
    place += f" and {_against_expiry(event.date, expiry)} the option's expiry" if expiry else ""
    is_major = is_high_impact(event)
    return Line(
        name,
        f'"{one_line(event.event, 50)}"{" (high impact)" if is_major else ""} is {dated}, '
        f"{place}{old}",
        f"a high-impact event is {wait}, {place}{old}" if is_major else None,
        quoted=True,
    )


def _against_hold(evaluation: Evaluation, on: date) -> str:
    return "inside the hold" if on <= evaluation.last_day else "after the hold"


def _against_expiry(on: date, expiry: date) -> str:
    return "before" if on < expiry else "after" if on > expiry else "on the day of"
