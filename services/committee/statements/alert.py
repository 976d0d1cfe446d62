"""Facts about the alert: what it claims, its own numbers and words, and other strategies' views."""

import re
from collections.abc import Iterator

from services.committee.evaluation import Evaluation
from services.committee.phrasing import percent
from services.committee.statements.line import MAX_LISTED, Line, plain
from shared.events.alerts import Signal
from shared.formats.numbers import show_number
from shared.formats.text import one_line, snake_case
from shared.formats.times import show_time
from shared.trading.alert_numbers import NOT_A_MEASURE, find_numbers
from shared.trading.holding import show_hold
from shared.trading.timeframes import candle_length, show_timeframe
from shared.views.agreement import agreement_lines

_ACRONYM_LETTERS = 3
# A sender's fields about its position or account, which may be the trader's real ones.
_ABOUT_THE_ACCOUNT = re.compile(
    r"position|equity|balance|capital|(?:net|open)_?profit"
    r"|(?:^|_)(?:pos|size|qty|quantity|contracts|shares|lots?|pnl|cash|margin|leverage)(?:_|$)"
)


def alert_lines(evaluation: Evaluation) -> Iterator[Line]:
    signal, side = evaluation.signal, evaluation.side
    venue = f' on "{one_line(signal.foreign_venue, 30)}"' if signal.foreign_venue else ""
    what = f"the {signal.direction.lower()} alert" if evaluation.has_alert else "your own idea"
    timeframe = signal.timeframe if candle_length(signal.timeframe) else None
    chart = f", on the {show_timeframe(timeframe)} chart" if timeframe else ""
    fired = f", fired {show_time(signal.fired_at)}" if evaluation.has_alert else ""
    yield Line(
        "alert",
        f"{what} is a {side} in {signal.ticker} ({signal.asset}{venue}){chart}{fired}",
        f"{what} is a {side} ({signal.asset}){chart}",
        quoted=bool(venue),
    )
    if (score := signal.score) is not None:
        text = "the alert scores {} out of 100"
        yield Line("alert_score", text.format(show_number(score)), text.format(round(score)))
    if signal.confidence is not None:
        yield plain("alert_confidence", f"the alert has {percent(signal.confidence)} confidence")
    style = f"is a {signal.style} strategy"
    style += " that may trade against the market bias" if evaluation.trades_against_bias else ""
    name = one_line(signal.strategy_name, 60)
    yield Line("strategy", f'"{name}" {style}', f"this {style}", quoted=True)
    hold = f"the hold is {show_hold(evaluation.hold)}"
    yield Line("hold", f"{hold}, until {show_time(evaluation.hold_ends)}", hold)
    yield from _senders_claims(signal)
    others = agreement_lines(signal, evaluation.context.other_signals, '"{}"'.format)
    for number, (agrees, text) in enumerate(others, 1):
        verb = "agrees" if agrees else "disagrees"
        yield Line(f"other_alert_{number}", f"another strategy {verb}: {text}", quoted=True)
    if whale := signal.whale:
        text = f"you confirmed a whale alert of {show_time(whale.fired_at)}"
        yield Line("whale", f'{text}: "{one_line(whale.description, 240)}"', quoted=True)


def _senders_claims(signal: Signal) -> Iterator[Line]:
    numbers = [each for each in find_numbers(signal) if not _ABOUT_THE_ACCOUNT.search(each.name)]
    for number, each in enumerate(numbers, 1):
        words = each.name.split("_")
        is_acronym = len(words) == 1 and len(each.name) <= _ACRONYM_LETTERS
        name = each.name.upper() if is_acronym else " ".join(words)
        key = each.name if each.name in ("rsi", "adx") else number  # No sender may word an id.
        yield Line(f"sent_{key}", f"the alert gives its {name} as {each.text}", quoted=True)
    listed = {each.field for each in numbers}
    notes = [
        (key, value)
        for key, value in {"strategy": signal.strategy, **signal.metadata}.items()
        if key not in listed
        and isinstance(value, str | bool)
        and value != signal.strategy_name
        and not NOT_A_MEASURE.search(snake_case(key))
        and not _ABOUT_THE_ACCOUNT.search(snake_case(key))
    ]
    for number, (key, value) in enumerate(notes[:MAX_LISTED], 1):
        text = f'the alert\'s "{one_line(key, 24)}" says "{one_line(str(value), 160)}"'
        yield Line(f"alert_note_{number}", text, quoted=True)
