"""A card's table of figures: the plan, the alert, and how old the prices are."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from shared.events.alerts import Signal
from shared.events.limits import blocking
from shared.events.recommendations import RecommendationMade
from shared.events.regime import Regime
from shared.formats.names import plain_name
from shared.formats.numbers import dollars, show_number, show_price, show_span
from shared.formats.text import capital, one_line
from shared.formats.times import show_time
from shared.render.card import MAX_TEXT, Line, clean_name, essential
from shared.trading.holding import hold_of, show_hold
from shared.views.recommendation_text import show_models_used, show_usage

# A quote that was fresh for the committee is stale on a card shown this much later.
MAX_QUOTE_DELAY = timedelta(minutes=15)


def figures(made: RecommendationMade, now: datetime, old: str) -> tuple[Line, ...]:
    """`old` is the words that follow an age."""
    signal = made.signal
    return essential(
        *_plan(made),
        Line("Hold", show_hold(hold_of(signal))),
        Line("Expires", show_time(made.expires_at), countdown=made.expires_at),
        *(Line("Loss limit", capital(each.text)) for each in blocking(made.context.limits)),
        _quote(made, now, old),
        *_option_quotes(made, now, old),
        _alert(signal, now, old),
        *_strategy(made),
        _regime(made.context.regime),
        *_data(made),
        Line("Made by", show_models_used(made)),
        *([Line("Rules version", version)] if (version := made.context.rules_id) else []),
        *([Line("Usage", show_usage(made.usage))] if made.usage else []),
    )


def _plan(made: RecommendationMade) -> Iterator[Line]:
    risk, plan = made.seats.risk, made.plan
    for label, text in (("Entry", risk.entry), ("Stop", risk.stop), ("Target", risk.target)):
        yield Line(label, one_line(text, MAX_TEXT) or "—")
    if not made.findings:  # An older card has its size only as a sentence.
        yield Line("Size", one_line(risk.size, MAX_TEXT) or "—")
    elif plan and plan.risk_usd is not None:
        yield Line("Risk budget", dollars(plan.risk_usd))


def _strategy(made: RecommendationMade) -> Iterator[Line]:
    signal = made.signal
    is_a_reason = any(" out of 100" in each.text for each in made.findings)
    if signal.strategy_name == signal.alert_type:  # The call has any other name.
        yield Line("Strategy", capital(plain_name(signal.alert_type)))
    if signal.score is not None and not is_a_reason:
        yield Line("Score", show_number(signal.score))
    if signal.confidence is not None:
        yield Line("Confidence", show_number(signal.confidence))
    if signal.override:
        yield Line("Review for", one_line(signal.override.by.label, 120))


def _data(made: RecommendationMade) -> Iterator[Line]:
    if data := made.completeness:
        yield Line("Data", f"{data.known} of {data.total} facts")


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
    text = f"{capital(plain_name(regime.bias).lower())}, DEFCON {regime.defcon}"
    if regime.vix is not None:
        text += f", VIX {show_number(round(regime.vix, 2))}"
    if regime.status == "ok":
        return Line("Regime", text)
    if regime.at is None:
        return Line("Regime", f"NOT MEASURED: taken as {text}", warning=True)
    return Line("Regime", f"STALE: {text}, as of {show_time(regime.at)}", warning=True)
