"""QUERY_MEMORY: past signals, their lessons, and the scorecard."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Annotated, Literal

from msgspec import Meta

from services.assistant.queries.base import Payload, Sources, reply
from services.assistant.replies import Reply
from shared.api.scorecard import read_scorecard
from shared.bus import Bus
from shared.bus.history import history
from shared.core.errors import UserError
from shared.events.base import Event
from shared.events.lessons import Lesson, LessonLearned, kind_trail, ticker_trail
from shared.formats.text import counted, one_line
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.trading.hours import new_york_date
from shared.trading.tickers import normalize_ticker
from shared.views import real_dollars_text
from shared.views import scorecard_findings as findings
from shared.views import scorecard_sections as sections
from shared.views import scorecard_strategies as strategies
from shared.views.lessons import (
    MAX_RECENT_LESSONS,
    kinds_named,
    known_by,
    newest_first,
    show_lesson,
)
from shared.views.scorecard_headline import headline
from shared.views.scorecard_numbers import show_r
from shared.views.scorecard_text import scorecard_lines, section_lines
from shared.views.signal_history import STATUSES, Query, Row

Days = Annotated[int, Meta(ge=1, le=36_500, description="How many days back.")]
Name = Annotated[str, Meta(min_length=1, max_length=80, pattern=r"\S")]
Cut = Literal["strategy", "strategy_side_regime", "ticker", "hold"]

_COLUMNS = "Trades and mean R (the underlying's move, not option profit):"


class Search(Payload, frozen=True):
    ticker: Name | None = None
    days: Days = 30
    state: Annotated[str, Meta(max_length=80, extra_json_schema={"enum": [*STATUSES]})] | None = (
        None
    )
    text: Annotated[Name, Meta(description="Words that must all match.")] = ""


class Topic(Payload, frozen=True):
    ticker: Name | None = None
    kind: Name | None = None


class Period(Payload, frozen=True):
    days: Days | None = None
    by: Cut | None = None


def query_for(request: Search, now: datetime) -> Query:
    if (state := (request.state or "").strip().lower()) and state not in STATUSES:
        raise UserError(f"state must be one of {', '.join(STATUSES)}")
    since, ticker = now - timedelta(days=request.days), _ticker(request.ticker)
    return Query(request.text, state, since=since, ticker=ticker.rpartition(":")[2])


async def signals(sources: Sources, request: Search) -> Reply:
    query = query_for(request, sources.bus.clock())
    rows, total = await ReadModels(sources.bus).read(queries.search, query)
    ticker, state = _ticker(request.ticker), query.status

    what = counted(total, " ".join(filter(None, (state, ticker, "signal"))))
    matching = f' with "{one_line(request.text)}"' if request.text else ""
    head = f"{what}{matching} in {counted(request.days, 'day')}"
    if not rows:
        return reply([f"{head}."], (), "QUERY_MEMORY:SIGNALS with more days or fewer filters")
    if 1 < len(rows) == total and not state:
        counts = Counter(row.status for row in rows).most_common()
        head += f" ({', '.join(f'{count} {status}' for status, count in counts)})"
    lines = [f"{head}, newest first:", *map(signal_line, rows)]
    action = f"READ:TRAIL {{signal_id: {rows[0].id}}}"
    return reply(lines, (), action, unlisted=total - len(rows))


async def lessons(sources: Sources, request: Topic) -> Reply:
    bus, ticker = sources.bus, _ticker(request.ticker)
    if ticker and request.kind:
        raise UserError("ask for the lessons of a ticker or of a kind, not both")
    topic, events = ticker or (request.kind or "").strip(), list[Event]()
    if ticker:
        events = await bus.trail(ticker_trail(ticker), last=MAX_RECENT_LESSONS)
    elif topic:
        for kind in kinds_named(topic, sources.settings.rules.strategies):
            if events := await bus.trail(kind_trail(kind), last=MAX_RECENT_LESSONS):
                topic = kind
                break
    else:
        events = await _latest_lessons(bus)
    on = f" on {one_line(topic)}" if topic else ""
    if not (known := newest_first(known_by(bus.clock(), events))):
        hints = ["Name any other than a US stock or index like future:ES"] if ticker else []
        return reply([f"No lesson{on} yet: a card leaves one when it is graded."], (), *hints)

    head = f"The latest {counted(len(known), 'lesson')}{on}."
    lines = [f"{_label(each)}: {'; '.join(each.lessons) or each.actual}" for each in known]
    detail = [f"{_label(each)}: {show_lesson(each)}" for each in known]
    action = f"QUERY_MEMORY:SIGNALS {{ticker: {known[0].ticker}, days: 365}}"
    # The latest grades are mostly quick stops, so only the scorecard gives a mean.
    record = f"QUERY_MEMORY:SCORECARD {{by: {'ticker' if ticker else 'strategy'}}}"
    return reply([head, *lines], [head, *detail], action, record)


async def scorecard(sources: Sources, request: Period) -> Reply:
    lines, detail, actions = await read_scorecard_text(sources.bus, request)
    return reply(lines, detail, *actions)


async def read_scorecard_text(bus: Bus, request: Period) -> tuple[list[str], list[str], list[str]]:
    """The main lines, the whole text, and what to ask next."""
    since = bus.clock() - timedelta(days=request.days) if request.days else None
    card = await read_scorecard(bus, since)
    if not card.graded:
        advice = findings.nothing_graded(card).replace(". ", ".\n").splitlines()
        lines = [*real_dollars_text.post_lines(card), *advice]
        return lines, lines, []
    if request.by:
        tables = {"by_strategy": strategies.table(card), **sections.long_cuts(card)}
        table = tables[f"by_{request.by}"]
        rows = [f"{_trades_and_mean(line)}, {line.reading}" for line in table.lines]
        detail = [*section_lines(table), findings.HOW_TO_READ]
        return [f"{table.title}. {_COLUMNS}", *rows], detail, []
    lines = [
        headline(card),
        f"{strategies.QUESTION} {strategies.headline(card)}",
        findings.coverage(card),
        _COLUMNS,
        *map(_trades_and_mean, sections.ways(card).lines),
        *findings.findings(card),
    ]
    action = "DISPATCH:WHATIF {rules: {gates: {min_score: 70}}}"
    detail = scorecard_lines(card, how_to_unfold="Ask with `by` for every row of a long table.")
    return lines, detail, ["QUERY_MEMORY:SCORECARD {by: strategy}", action, "QUERY_MEMORY:LESSONS"]


def _trades_and_mean(line: sections.Line) -> str:
    if not line.figure.trades:
        return f"{line.name}: none"
    return f"{line.name}: {line.figure.trades:,}, {show_r(line.figure.mean_r.value)}"


async def _latest_lessons(bus: Bus) -> list[Event]:
    latest: list[Event] = []
    async for page in history(bus, streams=[LessonLearned.stream]):
        latest = [*latest, *page][-MAX_RECENT_LESSONS:]
    return latest


def _ticker(written: str | None) -> str:
    """In upper case, except for an asset prefix, as in `future:ES`."""
    prefix, colon, symbol = (written or "").strip().lstrip("$").rpartition(":")
    return prefix + colon + normalize_ticker(symbol)


def signal_line(row: Row) -> str:
    grade = row.result and row.result + ("" if row.r is None else f" {show_r(row.r)}")
    what = (row.id, str(new_york_date(row.at)), row.ticker, row.direction, row.status)
    named = row.strategy if row.strategy not in (row.alert_type, "custom") else ""
    parts = (
        " ".join(filter(None, what)),
        named,
        row.action and f"call {row.action}",
        grade,
        row.reason,
    )
    return ", ".join(filter(None, parts))


def _label(lesson: Lesson) -> str:
    result = "" if lesson.r is None else f" {show_r(lesson.r)}"
    return f"{new_york_date(lesson.known_at)} {lesson.ticker} {lesson.kind}{result}"
