"""The fact sheet: every statement that a model seat is shown, and so all that it may cite."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from services.committee.analysis.concerns import Concern
from services.committee.analysis.earnings import in_window
from services.committee.analysis.missing_data import DataGap
from services.committee.analysis.points import Point
from services.committee.analysis.prepare import Analysis
from services.committee.analysis.reward_to_risk import REWARD_TOPIC
from services.committee.evaluation import Evaluation, stale_label, usable
from services.committee.statements.alert import alert_lines
from services.committee.statements.book import book_lines
from services.committee.statements.chart import chart_lines
from services.committee.statements.history import history_lines
from services.committee.statements.line import Line, plain, stale
from services.committee.statements.market import calendar_lines, earnings_lines, regime_lines
from services.committee.statements.news import news_lines
from services.committee.statements.trade import option_lines, plan_lines
from shared.events.citations import Statement
from shared.facts import relevant_facts
from shared.formats.numbers import show_span
from shared.formats.text import capital, snake_case
from shared.llm.untrusted_text import sanitize_line

MAX_CHARS = 800

# The id that the rules' own sentence takes, by the name of its point. The other points, such as
# the trend, sum up several facts that each have a line.
_POINT_IDS = {
    "major_bias": "bias",
    "minor_bias": "bias",
    "defcon_yellow": "defcon",
    "defcon_orange": "defcon",
    "defcon_red": "defcon",
    "calm_vix": "vix",
    "high_vix": "vix",
    "easing_breaker": "breaker",
    "stress_breaker": "breaker",
    "stretched": "stretch",
    "very_stretched": "stretch",
    "prequalified_alert": "prequalified",
    "relative_strength": "relative_strength",
    "volume": "volume",
    "rsi": "rsi",
    "breakout": "breakout",
}
_LISTED = ("macro", "ex_dividend")  # Notes on events, which the calendar's lines give one by one.


class FactSheet(NamedTuple):
    """The same ids in the same order, with the private ones last."""

    for_card: list[Statement]
    for_model: list[Statement]


def fact_sheet(analysis: Analysis, *, anonymous: bool = False) -> FactSheet:
    """A backtest's sheet is `anonymous`, so that its model cannot recall what came next."""
    public = _merged(_public_lines(analysis))
    if anonymous:
        return FactSheet(
            [_statement(line) for line in public if line.anonymous],
            [_statement(Line(line.id, line.anonymous)) for line in public if line.anonymous],
        )
    lines = [(line, False) for line in public]
    lines += [(line, True) for line in _merged(_private_lines(analysis))]
    return FactSheet(
        [_statement(line, private) for line, private in lines],
        [
            _statement(_with_background(line, analysis.evaluation), private)
            for line, private in lines
        ],
    )


def _statement(line: Line, private: bool = False) -> Statement:
    text = sanitize_line(line.text, MAX_CHARS)
    if item := line.news:
        return Statement(
            line.id, text, source=item.publisher, at=item.at, url=item.url, is_quoted=True
        )
    text = capital(text).removesuffix(".") + "."
    return Statement(line.id, text, is_quoted=line.quoted, is_private=private)


def _with_background(line: Line, evaluation: Evaluation) -> Line:
    """What a model needs and a card shows in another way, or not at all."""
    if item := line.news:
        age = show_span(evaluation.now - item.at)
        return line._replace(text=f"{line.text} ({item.publisher}, {age} ago)")
    if line.background:
        return line._replace(text=f"{line.text}. {line.background}", quoted=True)
    return line


def _merged(lines: Iterable[Line]) -> list[Line]:
    """One line for each id: a later one's text, in the first one's place and anonymous wording."""
    by_id: dict[str, Line] = {}
    for line in lines:
        first = by_id.get(line.id, line)
        by_id[line.id] = line._replace(anonymous=first.anonymous)
    return list(by_id.values())


def _public_lines(analysis: Analysis) -> Iterator[Line]:
    """The rules' own sentences come last, so that they replace the plain ones."""
    evaluation, options = analysis.evaluation, analysis.options
    expiry = options.structure.long.expiry if options and options.structure else None
    yield from alert_lines(evaluation)
    yield from chart_lines(evaluation)
    yield from _other_facts(evaluation)
    yield from regime_lines(evaluation)
    yield from plan_lines(evaluation, analysis.plan)
    yield from option_lines(evaluation, options)
    yield from earnings_lines(evaluation, expiry)
    yield from calendar_lines(evaluation, expiry)
    yield from news_lines(evaluation.context)
    yield from history_lines(evaluation, in_window(evaluation, options))
    yield from _gaps(gap for gap in analysis.gaps if gap.name != "positions")
    yield from _points(analysis.points)
    yield from _concerns(each for each in analysis.public_concerns if each.topic not in _LISTED)


def _private_lines(analysis: Analysis) -> Iterator[Line]:
    yield from book_lines(analysis)
    yield from _gaps(gap for gap in analysis.gaps if gap.name == "positions")
    own = [each for each in analysis.concerns if each not in analysis.public_concerns]
    # They hold rows of the positions file as they are.
    yield from (line._replace(quoted=True) for line in _concerns(own))


def _other_facts(evaluation: Evaluation) -> Iterator[Line]:
    for definition, fact in relevant_facts(evaluation.context, evaluation.signal):
        if definition.label and (value := usable(fact)) is not None:
            text = definition.describe(value, evaluation.signal.asset)
            yield Line(definition.field, f"{definition.label}: {text}{stale(fact)}")


def _gaps(gaps: Iterable[DataGap]) -> Iterator[Line]:
    """Without their causes, which a card lists already."""
    for gap in gaps:
        if not gap.is_known:
            bears = ", which bears on this trade" if gap.max_conviction != "HIGH" else ""
            text = f"the {gap.name} {gap.state}"
            if gap.state in ("stale", "unavailable", "incomplete"):
                text = f"the {gap.name} data is {gap.state}"
            yield plain(f"data_{snake_case(gap.name)}", text + bears)


def _points(points: Iterable[Point]) -> Iterator[Line]:
    for point in points:
        if name := _POINT_IDS.get(point.name):
            if name == "breakout":
                name = "breakout" if point.side == "BULLISH" else "breakdown"
            (text, summary), old = point.words(), stale_label(point.stale)
            if name == "rsi" and "from the alert" in text:
                name = "sent_rsi"
            yield Line(name, text + old, f"the rules see {summary}{old}", quoted='"' in text)


def _concerns(concerns: Iterable[Concern]) -> Iterator[Line]:
    seen = Counter[str]()
    for each in concerns:
        name = each.topic or f"concern_{each.kind}"
        seen[name] += 1
        anonymous = None if each.kind == "note" else f"a concern: {each.kind.replace('_', ' ')}"
        if name == REWARD_TOPIC:  # It holds only ratios.
            anonymous = each.text
        name += f"_{seen[name]}" if seen[name] > 1 else ""
        yield Line(name, each.text, anonymous, quoted='"' in each.text)
