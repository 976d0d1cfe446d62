"""What a recommendation's card says. A line or section added here shows on every surface."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from shared.events.recommendations import RecommendationMade
from shared.formats.names import plain_text
from shared.formats.numbers import show_span
from shared.formats.text import capital, one_line, sentence
from shared.formats.times import show_time
from shared.render.card import (
    FOOTER_CALL,
    MAX_TEXT,
    Action,
    Call,
    Card,
    Line,
    Section,
    Urgency,
    clean_text,
    essential,
)
from shared.render.card_figures import figures
from shared.render.card_seats import Seats
from shared.render.card_summary import EARNINGS, earnings_clauses, summary
from shared.render.chart_lines import chart_lines
from shared.render.news_section import news_section
from shared.render.option_card import OptionParts, option_parts
from shared.render.order_lines import order_lines
from shared.trading.cfds import is_market_closed
from shared.views.agreement import agreement_lines
from shared.views.card import Outcome
from shared.views.seat_points import points_text
from shared.views.track_record_text import card_texts

_DUE = re.compile(r"\ADue [^.:]*[.:] ")  # The summary has the date.
_URGENCY: dict[str, Urgency] = {"TAKE": "ping", "WATCHING": "normal", "PASS": "silent"}
_ACTIONS = (  # Discord fits no more than five buttons in a row.
    Action("take", "✅", "Take"),
    Action("pass", "❌", "Pass"),
    Action("watch", "👀", "Watching"),
    Action("reevaluate", "🔄", "Re-evaluate"),
    Action("dive", "🔎", "Deep dive"),
)


def recommendation_card(
    made: RecommendationMade,
    now: datetime,
    *,
    past_tense: bool = False,
    outcome: Outcome | None = None,
    choice: int = 1,
) -> Card:
    """The card as of `now`. With `past_tense`, ages read "12m old when posted".

    `outcome` and `choice` decide only which option order leads it, and how that is worded.
    """
    then = "revised" if made.revision > 1 and now <= made.at else "posted"
    old = f"old when {then}" if past_tense else "old"
    signal, pivot = made.signal, made.seats.pivot
    bullish = signal.direction == "BULLISH"
    options, table = option_parts(made, outcome, choice), figures(made, now, old)
    order = (
        made.options.candidates[choice - 1] if made.options and made.options.candidates else None
    )
    top = summary(made, order, table, _hours(made, now, then if past_tense else None))
    return Card(
        icon="🟢" if bullish else "🔴",
        title=f"{signal.ticker} — {signal.direction}",
        tone="bullish" if bullish else "bearish",
        signal=signal,
        call=Call(pivot.action, pivot.conviction, made.revision),
        urgency=_URGENCY[pivot.action],
        order=essential(*order_lines(made, outcome, choice)),
        reasons=essential(*_in_words(top.reasons)),
        warnings=essential(*_in_words(top.warnings)),
        figures=_in_words(table),
        choices=options.choices,
        lines=(),
        sections=_sections(made, Seats(made, top), options),
        footer=f"Signal ID: {signal.id}{FOOTER_CALL}{pivot.action}",
        screenshot=signal.whale.image if signal.whale else None,
        actions=_ACTIONS,
        at=made.at,
        expires_at=made.expires_at,
    )


def _in_words(lines: Iterable[Line]) -> tuple[Line, ...]:
    """With plain names for ids. A headline and the trader's objection are quoted as they are."""
    return tuple(
        each if each.text.startswith("“") else each._replace(text=plain_text(each.text))
        for each in lines
    )


def _hours(made: RecommendationMade, now: datetime, then: str | None) -> str | None:
    if is_market_closed(made.signal, now):
        closed = f"was closed when this was {then}" if then else "is closed"
        return f"the market {closed}, so prices may gap"
    return "the market was closed when the committee ran" if made.context.market_closed else None


def _sections(made: RecommendationMade, seats: Seats, options: OptionParts) -> tuple[Section, ...]:
    toro, ursa, risk, pivot = (made.seats.toro, made.seats.ursa, made.seats.risk, made.seats.pivot)
    earnings = tuple(each for each in _earnings(made, options) if seats.is_new(each.text))
    if made.options:  # A model may cite these, and they have their own places.
        for warning in made.options.warnings:
            seats.is_new(warning)
    revision, analyses = _revision(made, seats), []
    for seat in (toro, ursa, risk):
        first, *others = seats.seat(seat.agent, seat.analysis, seat.points)
        conviction = "" if seat.agent == "RISK" else seat.conviction.lower()
        analyses += [first._replace(label=seat.agent, detail=conviction), *others]
    synthesis, invalidation = (
        seats.seat("PIVOT", pivot.synthesis, pivot.points),
        seats.invalidation(),
    )
    news = news_section(made)
    unknowns = tuple(Line("", one_line(each, MAX_TEXT), warning=True) for each in made.unknowns)
    sections = (
        *revision,
        Section("flow", "🐋", "Whale flow", _whale(made)),
        Section("seats", "📊", "Committee", tuple(analyses)),
        Section("pivot", "🎯", "Pivot's Take", tuple(synthesis)),
        Section("invalidation", "💀", "Invalidation", tuple(invalidation)),
        Section("options", "🧾", "Options", options.details),
        Section("technicals", "📐", "On the chart", tuple(chart_lines(made))),
        Section("earnings", "📣", "Earnings", earnings),
        news._replace(lines=tuple(each for each in news.lines if seats.is_new(each.text))),
        Section("unknowns", "❓", "Unknowns", unknowns, bulleted=True),
        Section("record", "📒", "Other signals and past calls", tuple(_record(made))),
    )
    return tuple(each._replace(lines=_in_words(each.lines)) for each in sections if each.lines)


def _earnings(made: RecommendationMade, options: OptionParts) -> Iterator[Line]:
    """All that is known of the report, besides its date."""
    yield from (Line("", clean_text(capital(_DUE.sub("", text)))) for text in made.earnings)
    for each in made.findings:
        if each.topic == EARNINGS:
            yield from (Line("", sentence(text)) for text in earnings_clauses(each)[1:])
    yield from options.earnings


def _record(made: RecommendationMade) -> Iterator[Line]:
    for agrees, text in agreement_lines(made.signal, made.context.other_signals):
        yield Line("Agrees" if agrees else "Disagrees", text, warning=not agrees)
    on_calls, on_takes = card_texts(made)
    past = made.context.hindsight
    if on_calls:
        yield Line("Track record", on_calls, warning=past.problem is not None)
    if on_takes and past.takes:
        yield Line("", on_takes, warning=past.takes.shows_no_edge)


def _revision(made: RecommendationMade, seats: Seats) -> tuple[Section, ...]:
    if (change := made.change) is None:
        return ()
    answer = seats.points(change.answer)
    lines = (
        Line("Re-evaluated", show_time(made.at), essential=True),
        Line("Objection", f"“{one_line(change.objection.text, MAX_TEXT)}”"),
        Line("Answer", clean_text(change.why.removesuffix(points_text(change.answer)))),
        *(each if at else each._replace(label="PIVOT") for at, each in enumerate(answer)),
    )
    return (Section("revision", "🔄", f"Revision {made.revision}", lines),)


def _whale(made: RecommendationMade) -> tuple[Line, ...]:
    if (whale := made.signal.whale) is None:
        return ()
    delay = show_span(whale.confirmed_at - whale.fired_at)
    return (
        Line("Whale alert", f"fired {show_time(whale.fired_at)}", essential=True),
        Line("Confirmed", f"{delay} later, {show_time(whale.confirmed_at)}", essential=True),
        Line("Screenshot", clean_text(whale.description)),
        *(
            [Line("Model's reading", clean_text(made.screenshot), opinion=True)]
            if made.screenshot
            else []
        ),
    )
