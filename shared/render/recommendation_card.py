"""What a recommendation's card says. A line or section added here shows on every surface."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from shared.events.alerts import Signal
from shared.events.limits import blocking
from shared.events.recommendations import RecommendationMade, SeatName
from shared.events.regime import Regime
from shared.formats.numbers import show_number, show_price, show_span
from shared.formats.text import join_words, one_line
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
    clean_name,
    clean_text,
    essential,
)
from shared.render.chart_lines import chart_lines
from shared.render.news_section import news_section
from shared.render.option_card import option_parts
from shared.render.point_lines import opinion_line, seat_lines
from shared.trading.cfds import is_market_closed
from shared.trading.holding import hold_of, show_hold
from shared.views.agreement import agreement_lines
from shared.views.card import Outcome
from shared.views.recommendation_text import seat_warnings, show_models_used, show_usage
from shared.views.seat_points import points_text
from shared.views.track_record_text import card_texts

# A quote that was fresh for the committee is stale on a card shown this much later.
MAX_QUOTE_DELAY = timedelta(minutes=15)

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
    options = option_parts(made, outcome, choice)
    return Card(
        icon="🟢" if bullish else "🔴",
        title=f"{signal.ticker} — {signal.direction}",
        tone="bullish" if bullish else "bearish",
        signal=signal,
        call=Call(pivot.action, pivot.conviction, made.revision),
        urgency=_URGENCY[pivot.action],
        order=options.order,
        choices=options.choices,
        lines=essential(
            *_override(signal),
            *(
                Line("Loss limit", each.sentence, warning=True)
                for each in blocking(made.context.limits)
            ),
            *_track_record(made),
            _alert(signal, now, old),
            _quote(made, now, old),
            *_option_quotes(made, now, old),
            _regime(made.context.regime),
            *_market(made, now, then if past_tense else None),
            *_agreement(made),
            Line("Expires", show_time(made.expires_at), countdown=made.expires_at),
            Line("Made by", show_models_used(made)),
            *([Line("Usage", show_usage(made.usage))] if made.usage else []),
        ),
        sections=_sections(made, options.details),
        footer=f"Signal ID: {signal.id}{FOOTER_CALL}{pivot.action}",
        screenshot=signal.whale.image if signal.whale else None,
        actions=_ACTIONS,
        at=made.at,
        expires_at=made.expires_at,
    )


def _override(signal: Signal) -> tuple[Line, ...]:
    if (override := signal.override) is None:
        return ()
    text = f"{one_line(override.by.label, 120)} asked for this review, past the gates"
    rejected = f", which had rejected {override.of}" if override.of else ""
    return (Line("Override", text + rejected, warning=True),)


def _track_record(made: RecommendationMade) -> Iterator[Line]:
    on_calls, on_takes = card_texts(made)
    past = made.context.hindsight
    if on_calls:
        yield Line("Track record", on_calls, warning=past.problem is not None)
    if on_takes and past.takes:
        yield Line("", on_takes, warning=past.takes.verdict in ("not better", "worse"))


def _alert(signal: Signal, now: datetime, old: str) -> Line:
    chart = f" on the {clean_name(signal.timeframe)} chart" if signal.timeframe else ""
    fired_at = (signal.whale or signal).fired_at  # A whale signal is as old as its alert.
    text = f"{show_span(now - fired_at)} {old}, fired {show_time(fired_at)}{chart}"
    return Line("Alert", text, age_of=fired_at if old == "old" else None)


def _quote(made: RecommendationMade, now: datetime, old: str) -> Line:
    quote = made.context.quote
    if quote.value is None:
        return Line("Quote", "unavailable", warning=True)
    when = (
        f"{show_time(quote.at)}, {show_span(now - quote.at)} {old}" if quote.at else "no known time"
    )
    stale = quote.status != "ok" or now - made.at > MAX_QUOTE_DELAY
    text = f"{show_price(quote.value)} at {when} ({clean_name(quote.source)})"
    age_of = quote.at if old == "old" else None
    return Line("Quote", f"STALE: {text}" if stale else text, warning=stale, age_of=age_of)


def _option_quotes(made: RecommendationMade, now: datetime, old: str) -> tuple[Line, ...]:
    chain, inputs = made.context.chain, made.options and made.options.inputs
    if not (chain and inputs):
        return ()
    stale = chain.status != "ok" or now - made.at > MAX_QUOTE_DELAY
    age = f"{show_span(now - inputs.quoted_at)} {old} ({clean_name(chain.source)})"
    age_of = inputs.quoted_at if old == "old" else None
    return (Line("Option quotes", f"STALE: {age}" if stale else age, warning=stale, age_of=age_of),)


def _regime(regime: Regime) -> Line:
    text = f"{regime.bias}, DEFCON {regime.defcon}"
    if regime.vix is not None:
        text += f", VIX {show_number(round(regime.vix, 2))}"
    if regime.status == "ok":
        return Line("Regime", text)
    if regime.at is None:
        return Line("Regime", f"NOT MEASURED: taken as {text}", warning=True)
    return Line("Regime", f"STALE: {text}, as of {show_time(regime.at)}", warning=True)


def _agreement(made: RecommendationMade) -> Iterator[Line]:
    for agrees, text in agreement_lines(made.signal, made.context.other_signals):
        yield Line("Agrees" if agrees else "Disagrees", text, warning=not agrees)


def _market(made: RecommendationMade, now: datetime, then: str | None) -> tuple[Line, ...]:
    if is_market_closed(made.signal, now):
        closed = f"was closed when this was {then}" if then else "is closed"
        return (Line("Hours", f"The market {closed}", warning=True),)
    if made.context.market_closed:
        return (Line("Hours", "The market was closed when the committee ran", warning=True),)
    return ()


def _sections(made: RecommendationMade, options: tuple[Line, ...]) -> tuple[Section, ...]:
    signal, seats = made.signal, made.seats
    risk, pivot = seats.risk, seats.pivot
    analyses: list[Line] = []
    for seat in (seats.toro, seats.ursa):
        conviction = seat.conviction.lower()
        analyses += seat_lines(seat.agent, seat.analysis, seat.points, conviction, ranked=True)
        analyses += _flags(made, seat.agent)
    analyses += [*seat_lines(risk.agent, risk.analysis, risk.points), *_flags(made, risk.agent)]
    synthesis = (*seat_lines("", pivot.synthesis, pivot.points), *_flags(made, "PIVOT"))
    invalidation = tuple(seat_lines("", pivot.invalidation, pivot.invalidation_points))
    unknowns = tuple(Line("", one_line(each, MAX_TEXT), warning=True) for each in made.unknowns)
    plan = {"Entry": risk.entry, "Stop": risk.stop, "Target": risk.target, "Size": risk.size}
    setup = (Line(label, one_line(text, MAX_TEXT) or "—") for label, text in plan.items())
    meta = [
        Line("Conviction", pivot.conviction),
        *_data(made),
        Line("Strategy", one_line(signal.strategy_name)),
        Line("Hold", show_hold(hold_of(signal))),
        Line("Score", "N/A" if signal.score is None else show_number(signal.score)),
    ]
    if signal.confidence is not None:
        meta.append(Line("Confidence", show_number(signal.confidence)))
    sections = (
        *_revision(made),
        Section("options", "🧾", "Options", options),
        Section("flow", "🐋", "Whale flow", _whale(made)),
        Section("seats", "📊", "Committee", tuple(analyses)),
        Section("pivot", "🎯", "Pivot's Take", synthesis),
        Section("setup", "📋", "Setup", essential(*setup), inline=True),
        Section("meta", "📈", "Meta", essential(*meta), inline=True),
        Section("technicals", "📐", "On the chart", tuple(chart_lines(made))),
        Section("earnings", "📣", "Earnings", _paragraphs(made.earnings)),
        news_section(made),
        Section("invalidation", "💀", "Invalidation", invalidation),
        Section("unknowns", "❓", "Unknowns", unknowns, bulleted=True),
    )
    return tuple(section for section in sections if section.lines)


def _data(made: RecommendationMade) -> tuple[Line, ...]:
    if (data := made.completeness) is None:
        return ()
    gaps = f"; check {join_words(data.key_gaps, most=2)}" if data.key_gaps else ""
    return (Line("Data", one_line(f"{data.known} of {data.total} facts{gaps}")),)


def _flags(made: RecommendationMade, seat: SeatName) -> tuple[Line, ...]:
    return essential(*(Line("", f"⚠ {flag}", warning=True) for flag in seat_warnings(made, seat)))


def _paragraphs(texts: tuple[str, ...]) -> tuple[Line, ...]:
    """The first is strong."""
    return tuple(Line("", clean_text(text), strong=index == 0) for index, text in enumerate(texts))


def _revision(made: RecommendationMade) -> tuple[Section, ...]:
    if (change := made.change) is None:
        return ()
    lines = (
        Line("Re-evaluated", f"{show_time(made.at)}, on a call of {change.was}", essential=True),
        Line("Objection", f"“{one_line(change.objection.text, MAX_TEXT)}”"),
        Line("Answer", clean_text(change.why.removesuffix(points_text(change.answer)))),
        *(seat_lines("PIVOT", "", change.answer) if change.answer else ()),
    )
    detail = f"{change.was} → {made.action}" if change.was != made.action else ""
    return (Section("revision", "🔄", f"Revision {made.revision}", lines, detail=detail),)


def _whale(made: RecommendationMade) -> tuple[Line, ...]:
    if (whale := made.signal.whale) is None:
        return ()
    delay = show_span(whale.confirmed_at - whale.fired_at)
    return (
        Line("Whale alert", f"{whale.alert_id}, fired {show_time(whale.fired_at)}", essential=True),
        Line("Confirmed", f"{delay} later, {show_time(whale.confirmed_at)}", essential=True),
        Line("Screenshot", clean_text(whale.description)),
        *([opinion_line("Model's reading", made.screenshot)] if made.screenshot else []),
    )
