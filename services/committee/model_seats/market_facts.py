"""The fact sheet's lines on the alert, the market and the book."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from services.committee.analysis.book_concerns import show_stake
from services.committee.evaluation import Evaluation, usable
from services.committee.model_seats.alert_facts import sender_lines
from services.committee.phrasing import one_decimal, when
from shared.events.alerts import Breaker
from shared.events.contexts import Book, Catalyst, Fact, Position
from shared.events.regime import Reading
from shared.facts import relevant_facts
from shared.formats.numbers import dollars, show_number, show_price, show_span
from shared.formats.times import show_day, show_time
from shared.llm.topic import Topic
from shared.llm.untrusted_text import data
from shared.portfolio.bets import bets_of
from shared.trading.catalysts import is_high_impact
from shared.trading.timeframes import candle_length
from shared.views.agreement import agreement_lines

MAX_LISTED = 4
MAX_POSITIONS = 8

_PLAIN_SOURCE = re.compile(r"[A-Za-z][A-Za-z_.+-]{0,23}")
_PLAIN_IMPACT = ("low", "medium", "high", "critical")


def alert_lines(evaluation: Evaluation) -> Iterator[str]:
    signal = evaluation.signal
    venue = f", listed on {data(signal.foreign_venue, 30)}" if signal.foreign_venue else ""
    parts = [f"{signal.ticker} ({signal.asset}{venue}) {signal.direction}, a {evaluation.side}"]
    parts.append(
        signal.alert_type if evaluation.has_alert else "the trader's own idea, with no alert"
    )
    if chart := signal.timeframe:
        parts.append(f"{chart if candle_length(chart) else data(chart, 12)} chart")
    if signal.score is not None:
        parts.append(f"score {show_number(signal.score)} out of 100")
    if (confidence := signal.confidence) is not None:
        parts.append(f"confidence {show_number(confidence)} ({one_decimal(confidence * 100)}%)")
    prices = [("price", signal.price), ("entry", signal.entry), ("stop", signal.stop)]
    prices += [("target", target) for target in signal.targets[:MAX_LISTED]]
    parts += [f"{name} {show_price(price)}" for name, price in prices if price]
    yield f"Alert [sender, {_time_and_age(evaluation, signal.fired_at)}]: {'; '.join(parts)}"

    yield from sender_lines(signal)
    quote = partial(data, limit=80)
    for agrees, text in agreement_lines(signal, evaluation.context.other_signals, quote):
        yield f"Another strategy {'agrees' if agrees else 'disagrees'} [desk, today]: {text}"
    if whale := signal.whale:
        yield (
            f"Whale flow [trader, confirmed {show_time(whale.confirmed_at)}]: "
            f"fired {show_time(whale.fired_at)}; {data(whale.description, 240)}"
        )


def market_lines(evaluation: Evaluation) -> Iterator[str]:
    context = evaluation.context
    for definition, fact in relevant_facts(context, evaluation.signal):
        value = usable(fact)
        text = None if value is None else definition.describe(value, evaluation.signal.asset)
        yield _line(evaluation, definition.label, fact, text)
    yield _regime(evaluation)
    yield from (_reading(evaluation, reading) for reading in context.readings[:MAX_LISTED])
    yield _line(
        evaluation, "Circuit breakers", context.breakers, _breakers(context.breakers.value or ())
    )
    if evaluation.signal.asset == "stock":
        yield _calendar(evaluation, "Ticker events", context.ticker_events)
    yield _calendar(evaluation, "Macro events", context.macro_events)


def market_topics(evaluation: Evaluation) -> Iterator[Topic]:
    """The parts of the market's lines that a model may cite only by name."""
    for definition, fact in relevant_facts(evaluation.context, evaluation.signal):
        if definition.topics and (value := usable(fact)) is not None:
            yield from definition.topics(value, evaluation.signal.asset)


def book_lines(evaluation: Evaluation) -> Iterator[str]:
    context = evaluation.context
    book = context.book.value or Book()
    yield _line(evaluation, "Positions", context.book, _book(evaluation, book))
    if bets := bets_of(context):
        in_file = {each.ticker for each in book.positions}  # The line above has their details.
        sides = [
            f"{bet.ticker} {bet.direction or 'NEUTRAL'}"
            + ("" if bet.ticker in in_file else f" ({bet.text})")
            for bet in bets[: MAX_POSITIONS + 1]
        ]
        yield (
            f"Book [code, with fills and Takes]: {show_stake(evaluation, bets)}: "
            f"{_join_first(sides, MAX_POSITIONS)}"
        )
    if context.disagreements:
        yield f"Disagreement [code]: {data(context.disagreements[0], 160)}"
    if account := evaluation.limits.account_size:
        yield f"Account [rules]: {dollars(account)}"


def stamp(evaluation: Evaluation, source: str, at: datetime | None, status: str) -> str:
    """A fact's source, time and status."""
    time = "undated"
    if at is not None:
        time = _time_and_age(evaluation, at) if status == "stale" else show_time(at)
    return f"[{_source(source)}, {time}, {status if status == 'ok' else status.upper()}]"


def _line(evaluation: Evaluation, name: str, fact: Fact[Any], text: str | None) -> str:
    shown = "unknown" if usable(fact) is None else text
    note = f"; note {data(fact.note, 100)}" if fact.note else ""
    return f"{name} {stamp(evaluation, fact.source, fact.at, fact.status)}: {shown}{note}"


def _source(source: str) -> str:
    return source if _PLAIN_SOURCE.fullmatch(source) else data(source, 40)


def _time_and_age(evaluation: Evaluation, at: datetime) -> str:
    return f"{show_time(at)}, {show_span(evaluation.now - at)} ago"


def _join_first(items: Sequence[str], most: int = MAX_LISTED) -> str:
    return "; ".join([*items[:most], *(["and more"] if len(items) > most else [])]) or "none"


def _regime(evaluation: Evaluation) -> str:
    regime = evaluation.context.regime
    components = (
        ("bias", regime.bias, regime.bias_source),
        ("DEFCON", regime.defcon, regime.defcon_source),
    )
    parts = [
        f"{name} unknown"
        if regime.status == "unavailable" and source != "pin"
        else f"{name} {value} (from {_source(source)})"
        for name, value, source in components
    ]
    known = regime.vix is not None and regime.status != "unavailable"
    parts.append(f"VIX {one_decimal(regime.vix or 0) if known else 'unknown'}")
    if not evaluation.follows_equities:
        parts.append("this is the stock market's, and may not bear on the ticker")
    if regime.warnings:
        parts.append(f"note {data('; '.join(regime.warnings), 120)}")
    return f"Regime {stamp(evaluation, 'code', regime.at, regime.status)}: {'; '.join(parts)}"


def _reading(evaluation: Evaluation, reading: Reading) -> str:
    parts: list[str] = []
    if reading.status != "unavailable":
        parts += filter(None, (reading.bias, reading.defcon))
        numbers = (("VIX", reading.vix, 1), ("score", reading.score, 2))
        parts += [f"{name} {show_number(round(n, to))}" for name, n, to in numbers if n is not None]
        parts += _factors(reading)
    note = f"; note {data(reading.note, 80)}" if reading.note else ""
    stamped = stamp(evaluation, reading.source, reading.at, reading.status)
    return f"Regime reading {stamped}: {', '.join(parts) or 'unknown'}{note}"


def _factors(reading: Reading) -> list[str]:
    """Those that weigh most in a composite score."""
    if reading.score is None:
        return []
    scored = [(name, score) for name, score in reading.factors.items() if score]
    strongest = sorted(scored, key=lambda each: -abs(each[1]))[:MAX_LISTED]
    return [f"factor {data(name, 40)} {show_number(round(score, 2))}" for name, score in strongest]


def _breakers(breakers: Sequence[Breaker]) -> str:
    parts = []
    for each in sorted(breakers, key=lambda each: (each.active, each.fired_at), reverse=True):
        words = " / ".join(filter(None, (each.trigger, each.severity, each.details)))
        active = ", still active" if each.active else ""
        parts.append(f"{data(words, 100)} fired {show_time(each.fired_at)}{active}")
    return _join_first(parts)


def _calendar(evaluation: Evaluation, name: str, calendar: Fact[tuple[Catalyst, ...]]) -> str:
    """The coming ones by date. If there are too many, earnings and high impact keep their place."""
    coming = evaluation.coming(calendar)
    coming.sort(key=lambda event: (event.type != "earnings", not is_high_impact(event)))
    shown = sorted(coming[:MAX_LISTED], key=lambda event: event.date)
    events = [_event(evaluation, event) for event in [*shown, *coming[MAX_LISTED:]]]
    return _line(evaluation, name, calendar, _join_first(events))


def _event(evaluation: Evaluation, event: Catalyst) -> str:
    kind = f"{event.type} " if event.type in ("earnings", "ex_dividend") else ""
    rating = (event.impact or "").strip().lower()
    impact = f", {rating} impact" if rating in _PLAIN_IMPACT else ""
    due = when(event.date, evaluation.today).replace("(", f"({event.date:%a} ")
    return f"{kind}{data(event.event, 50)} {due}{impact}"


def _book(evaluation: Evaluation, book: Book) -> str:
    held = [position for position in book.positions if not position.expired]
    held.sort(key=lambda position: position.ticker != evaluation.signal.ticker)
    rows = _join_first([_position(each) for each in held[: MAX_POSITIONS + 1]], MAX_POSITIONS)
    if book.warnings:
        return f"{rows if held else 'none could be read'}; INCOMPLETE: {data(book.warnings[0], 80)}"
    return rows


def _position(position: Position) -> str:
    parts = ["short" if position.quantity < 0 else "long", show_number(abs(position.quantity))]
    parts.append(data(f"{position.ticker} {position.type}", 32))
    if strike := position.strike:
        is_price = re.fullmatch(r"[$0-9./ ]{1,24}", strike)
        parts.append(f"strike {strike if is_price else data(strike, 24)}")
    if position.expires_on:
        parts.append(f"expiring {show_day(position.expires_on)}")
    if position.avg_cost is not None:
        parts.append(f"cost {show_price(position.avg_cost)}")
    if position.current_price is not None:
        parts.append(f"now {show_price(position.current_price)}")
    return " ".join(parts)
