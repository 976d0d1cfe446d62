"""A recommendation as a card, before anything has been decided."""

from datetime import datetime, timedelta

from services.discord_publisher.cards.card import (
    FOOTER_CALL,
    GREEN,
    MAX_TEXT,
    RED,
    Button,
    Card,
    Line,
    Section,
    Style,
    Urgency,
    custom_id,
    prose,
    vital,
    word,
)
from shared.events.alerts import Signal
from shared.events.recommendations import RecommendationMade, SeatName
from shared.events.regime import Regime
from shared.formats.numbers import show_number, show_price, show_span
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.trading.cfds import is_market_closed
from shared.views.recommendation_text import seat_warnings, show_models_used, show_usage

MAX_UNKNOWNS = 12
# A quote that was fresh for the committee is not fresh on a card that an outage held back.
QUOTE_KEEPS = timedelta(minutes=15)

_URGENCY: dict[str, Urgency] = {"TAKE": "ping", "WATCHING": "normal", "PASS": "silent"}
_BUTTONS: tuple[tuple[str, str, Style], ...] = (
    ("take", "✅ Take", "success"),
    ("pass", "❌ Pass", "danger"),
    ("watch", "👀 Watching", "secondary"),
    ("reevaluate", "🔄 Re-evaluate", "secondary"),
    ("dive", "🔎 Deep dive", "secondary"),  # A row holds no more than five.
)


def draw_card(made: RecommendationMade, now: datetime, *, looking_back: bool = False) -> Card:
    """The card as it is posted `now`. Looking back on that moment, its ages say so."""
    then = "revised" if made.revision > 1 and now <= made.at else "posted"
    old = f"old when {then}" if looking_back else "old"
    signal, pivot = made.signal, made.seats.pivot
    bullish = signal.direction == "BULLISH"
    return Card(
        icon="🟢" if bullish else "🔴",
        title=f"{signal.ticker} — {signal.direction}",
        colour=GREEN if bullish else RED,
        verdict=" · ".join(
            (pivot.action, signal.idea, f"{pivot.conviction} conviction")
            + ((f"revision {made.revision}",) if made.revision > 1 else ())
        ),
        urgency=_URGENCY[pivot.action],
        lines=vital(
            *_override(signal),
            _alert(signal, now, old),
            _quote(made, now, old),
            _regime(made.context.regime),
            *_market(made, now, then if looking_back else None),
            Line("Expires", show_time(made.expires_at), countdown=made.expires_at),
            Line("Made by", show_models_used(made)),
            *([Line("Usage", show_usage(made.usage))] if made.usage else []),
        ),
        sections=_sections(made),
        footer=f"Signal ID: {signal.id}{FOOTER_CALL}{pivot.action}",
        buttons=tuple(
            Button(label, style, custom_id(verb, signal.id, made.revision))
            for verb, label, style in _BUTTONS
        ),
        in_the_terminal=f"committee decide {signal.id} take|pass|watch"
        + (f" --revision {made.revision}" if made.revision > 1 else ""),
        at=made.at,
        expires_at=made.expires_at,
    )


def _override(signal: Signal) -> tuple[Line, ...]:
    if (override := signal.override) is None:
        return ()
    text = f"{one_line(override.by.label, 120)} asked for this review, past the gates"
    rejected = f", which had rejected {override.of}" if override.of else ""
    return (Line("Override", text + rejected, warns=True),)


def _alert(signal: Signal, now: datetime, old: str) -> Line:
    chart = f" on the {word(signal.timeframe)} chart" if signal.timeframe else ""
    fired_at = (signal.whale or signal).fired_at  # A confirmation makes the flow no younger.
    return Line("Alert", f"{show_span(now - fired_at)} {old}, fired {show_time(fired_at)}{chart}")


def _quote(made: RecommendationMade, now: datetime, old: str) -> Line:
    quote = made.context.quote
    if quote.value is None:
        return Line("Quote", "unavailable", warns=True)
    when = (
        f"{show_time(quote.at)}, {show_span(now - quote.at)} {old}" if quote.at else "no known time"
    )
    stale = quote.status != "ok" or now - made.at > QUOTE_KEEPS
    text = f"{show_price(quote.value)} at {when} ({word(quote.source)})"
    return Line("Quote", f"STALE: {text}" if stale else text, warns=stale)


def _regime(regime: Regime) -> Line:
    text = f"{regime.bias}, DEFCON {regime.defcon}"
    if regime.vix is not None:
        text += f", VIX {show_number(round(regime.vix, 2))}"
    if regime.status == "ok":
        return Line("Regime", text)
    if regime.at is None:
        return Line("Regime", f"NOT MEASURED: taken as {text}", warns=True)
    return Line("Regime", f"STALE: {text}, as of {show_time(regime.at)}", warns=True)


def _market(made: RecommendationMade, now: datetime, then: str | None) -> tuple[Line, ...]:
    if is_market_closed(made.signal, now):
        closed = f"was closed when this was {then}" if then else "is closed"
        return (Line("Hours", f"The market {closed}", warns=True),)
    if made.context.market_closed:
        return (Line("Hours", "The market was closed when the committee sat", warns=True),)
    return ()


def _sections(made: RecommendationMade) -> tuple[Section, ...]:
    signal, seats = made.signal, made.seats
    risk, pivot = seats.risk, seats.pivot
    analyses = (
        line
        for seat in (seats.toro, seats.ursa, risk)
        for line in (Line(seat.agent, prose(seat.analysis)), *_flags(made, seat.agent))
    )
    options = (Line("", prose(text)) for text in (made.options.lines if made.options else ()))
    plan = {"Entry": risk.entry, "Stop": risk.stop, "Target": risk.target, "Size": risk.size}
    setup = (Line(label, one_line(text, MAX_TEXT) or "—") for label, text in plan.items())
    meta = [
        Line("Conviction", pivot.conviction),
        Line("Signal", signal.alert_type),
        Line("Score", "N/A" if signal.score is None else show_number(signal.score)),
    ]
    if signal.confidence is not None:
        meta.append(Line("Confidence", show_number(signal.confidence)))
    sections = (
        Section("🔄", f"Revision {made.revision}", _rethink(made)),
        Section("🐋", "Whale flow", _whale(made)),
        Section("📊", "Committee", tuple(analyses)),
        Section("🎯", "Pivot's Take", (Line("", prose(pivot.synthesis)), *_flags(made, "PIVOT"))),
        Section("📋", "Setup", vital(*setup), inline=True),
        Section("📈", "Meta", vital(*meta), inline=True),
        Section("🧾", "Options", vital(*options)),
        Section("📣", "Earnings", tuple(Line("", prose(text)) for text in made.earnings)),
        Section("💀", "Invalidation", (Line("", prose(pivot.invalidation)),)),
        Section("❓", "Unknowns", _unknowns(made.unknowns)),
    )
    return tuple(section for section in sections if section.lines)


def _flags(made: RecommendationMade, seat: SeatName) -> tuple[Line, ...]:
    return vital(*(Line("", f"⚠ {flag}", warns=True) for flag in seat_warnings(made, seat)))


def _rethink(made: RecommendationMade) -> tuple[Line, ...]:
    if (rethink := made.rethink) is None:
        return ()
    return (
        Line("Sat again", f"{show_time(made.at)}, on a call of {rethink.was}", vital=True),
        Line("Objection", f"“{one_line(rethink.objection.text, MAX_TEXT)}”"),
        Line("Answer", prose(rethink.why)),
    )


def _whale(made: RecommendationMade) -> tuple[Line, ...]:
    if (whale := made.signal.whale) is None:
        return ()
    delay = show_span(whale.confirmed_at - whale.fired_at)
    return (
        Line("Whale alert", f"{whale.alert_id}, fired {show_time(whale.fired_at)}", vital=True),
        Line("Confirmed", f"{delay} later, {show_time(whale.confirmed_at)}", vital=True),
        Line("Screenshot", prose(whale.description)),
        *([Line("Model's reading", prose(made.screenshot))] if made.screenshot else []),
    )


def _unknowns(unknowns: tuple[str, ...]) -> tuple[Line, ...]:
    shown = [one_line(each, MAX_TEXT) for each in unknowns[:MAX_UNKNOWNS]]
    if more := len(unknowns) - len(shown):
        shown.append(f"and {more} more")
    return tuple(Line("", f"• {each}", warns=True) for each in shown)
