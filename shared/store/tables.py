"""The read models: for each table, the fold that makes its rows and the columns that find them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec

from shared.events.base import Event
from shared.events.earnings_studies import (
    QuarterAttributed,
    QuarterMeasured,
    QuarterPredicted,
    QuarterSkipped,
)
from shared.formats.text import flattened
from shared.trading.tickers import normalize_ticker
from shared.views import research_run_rows, scorecard_signals, signal_history, study_runs, totals
from shared.views.research_run_rows import RunRow
from shared.views.scorecard_signals import Idea
from shared.views.signal_history import Row
from shared.views.study_runs import StudyJob
from shared.views.totals import Totals

T = TypeVar("T")
Execute = Callable[..., list[Any]]

StudyEvent = QuarterMeasured | QuarterPredicted | QuarterAttributed | QuarterSkipped

_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


@dataclass(frozen=True)
class Table(Generic[T]):
    """Every table also has `number` (the order of creation), `key` and `data` (the row's JSON)."""

    name: str
    row_type: type[T]
    evolve: Callable[[T | None, Event], T | None]  # None until an event starts a row.
    key: Callable[[Event], str] = attrgetter("subject")
    columns: Sequence[str] = ()
    values: Callable[[T], tuple[Any, ...]] = lambda _: ()
    indexes: Sequence[str] = ()
    # For rows that depend on earlier rows. It may change the new rows, and is given a way to query.
    before_insert: Callable[[list[T], Execute], None] = lambda *_: None

    @cached_property
    def decode(self) -> Callable[[bytes], T]:
        return msgspec.json.Decoder(self.row_type).decode


def microseconds(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


def _signal_values(row: Row) -> tuple[Any, ...]:
    symbols = f" {' '.join(row.symbols)} "
    words = f" {flattened(row.words)}"  # GLOB stops reading at a NUL.
    at, ticker = microseconds(row.at), normalize_ticker(row.ticker)
    return at, row.status, row.gate, row.counts_as, ticker, symbols, words, row.is_open


def _idea_values(idea: Idea) -> tuple[Any, ...]:
    """The scorecard reads reviews whole, and of the rest only these columns."""
    path = None if idea.review_of else msgspec.json.encode(idea.signal_path)
    packed = idea.packed.hex()  # Older versions of SQLite cannot join blobs.
    at = microseconds(idea.at)
    plan = idea.plan_exit and msgspec.json.encode(idea.plan_exit)
    is_tracked = bool(idea.signal_path.action or idea.review_of or not idea.ended_at)
    scored = path, at, packed, idea.ticker, idea.review_of, idea.graded_day, idea.repeat_key, plan
    return *scored, is_tracked, idea.ended_at and microseconds(idea.ended_at)


def _mark_repeats(ideas: list[Idea], execute: Execute) -> None:
    keys = msgspec.json.encode([idea.repeat_key for idea in ideas]).decode()
    stored = "SELECT 1 FROM {ideas} WHERE repeat_key = value"
    found = execute(f"SELECT value FROM json_each(?) WHERE EXISTS ({stored})", keys)
    scorecard_signals.mark_strategy_repeats(ideas, (key for (key,) in found))


def _add_study_event(events: list[StudyEvent] | None, event: Event) -> list[StudyEvent] | None:
    return [*(events or ()), event] if isinstance(event, StudyEvent) else events


SIGNALS = Table(
    "signals",
    Row,
    signal_history.evolve,
    columns=("at", "status", "gate", "counts_as", "ticker", "symbols", "words", "is_open"),
    values=_signal_values,
    # The first has all that a search reads, so that it need not touch the table.
    indexes=("at, number, status, gate, counts_as, symbols, words", "at", "ticker", "is_open"),
)
IDEAS = Table(
    "ideas",
    Idea,
    scorecard_signals.evolve,
    columns=(
        *("path", "at", "packed", "ticker", "review_of", "graded_day", "repeat_key", "plan"),
        *("is_tracked", "ended"),
    ),
    values=_idea_values,
    indexes=("path, at, packed, ticker, review_of", "repeat_key", "at"),
    before_insert=_mark_repeats,
)
RUNS = Table("runs", RunRow, research_run_rows.evolve)
STUDIES = Table("studies", list[StudyEvent], _add_study_event)
STUDY_JOBS = Table(
    "study_jobs",
    StudyJob,
    study_runs.evolve,
    columns=("ticker",),
    values=lambda job: (normalize_ticker(job.study.ticker),),
)
TOTALS = Table("totals", Totals, totals.evolve, key=lambda _: "all")

TABLES: tuple[Table[Any], ...] = (SIGNALS, IDEAS, RUNS, STUDIES, STUDY_JOBS, TOTALS)
