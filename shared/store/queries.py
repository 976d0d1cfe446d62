"""Queries on the read models. Pass one of these to `ReadModels.read`."""

import glob
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import NamedTuple

import msgspec

from shared.bus.history import StreamPosition
from shared.events.verdicts import HALTED
from shared.formats.text import flattened, printable
from shared.store.projection import Projection
from shared.store.tables import IDEAS, RUNS, SIGNALS, STUDIES, STUDY_JOBS, TOTALS, microseconds
from shared.trading.tickers import normalize_ticker
from shared.views.earnings_study import Quarter, quarters_of
from shared.views.research_run_rows import PAGE_RUNS, RunRow
from shared.views.scorecard import STREAMS, Scorecard
from shared.views.scorecard_signals import Cell, Coverage, Idea, SignalPath
from shared.views.signal_history import PAGE_ROWS, Funnel, Query, Row, Today
from shared.views.study_runs import StudyJob
from shared.views.totals import Totals

Filter = tuple[str, *tuple[object, ...]]  # A condition in SQL, and its values.

_NEWEST_FIRST = "ORDER BY at DESC, number DESC"
_KEY_IN = "key IN (SELECT value FROM json_each(?))"


def search(store: Projection, query: Query, page: int = 1) -> tuple[list[Row], int]:
    """A page of the signals that match, newest first, and how many match in all."""
    query = query._replace(ticker=normalize_ticker(query.ticker))
    filters = _text_filters(store, flattened(query.text).lower())
    if query.since:
        filters.append(("at >= ?", microseconds(query.since)))
    if query.before:
        cursor = "(at, number) < (SELECT at, number FROM {signals} WHERE key = ?)"
        filters.append((cursor, printable(query.before)))
    for column in ("status", "gate", "counts_as", "ticker"):
        if value := getattr(query, column):
            filters.append((f"{column} = ?", printable(value)))
    where = "WHERE " + " AND ".join(sql for sql, *_ in filters) if filters else ""
    values, first = [value for _, *given in filters for value in given], (page - 1) * PAGE_ROWS
    limits = f"{_NEWEST_FIRST} LIMIT {PAGE_ROWS} OFFSET {first}"
    found = store.execute(f"SELECT at, number FROM {{signals}} {where} {limits}", *values)
    numbers = ", ".join(str(number) for _, number in found)
    rows = store.rows(SIGNALS, f"WHERE number IN ({numbers}) {_NEWEST_FIRST}")
    count, counted = f"SELECT count(*) FROM {{signals}} {where}", first + len(rows)
    if len(rows) < PAGE_ROWS and (rows or not first):  # This is the last page.
        return rows, counted
    if filters and rows:  # Count on from the end of the page, so that no row is searched twice.
        older = store.execute(f"{count} AND (at, number) < (?, ?)", *values, *found[-1])
        return rows, counted + older[0][0]
    return rows, store.execute(count, *values)[0][0]


def latest_admitted(store: Projection) -> list[Row]:
    """A page of them, newest first. Unlike a search, it does not count the rest."""
    return store.rows(SIGNALS, f"WHERE gate = 'passed' {_NEWEST_FIRST} LIMIT {PAGE_ROWS}")


def _text_filters(store: Projection, text: str) -> list[Filter]:
    """Every word must match. GLOB is faster than instr."""
    filters: list[Filter] = []
    words = text.split()
    for word in dict.fromkeys(words):
        ticker = normalize_ticker(word.rpartition(":")[2])
        if not (
            ticker and store.execute("SELECT 1 FROM {signals} WHERE ticker = ? LIMIT 1", ticker)
        ):
            filters.append(("words GLOB ?", f"*{glob.escape(word.removeprefix('$') or word)}*"))
            continue
        whole = f"* {glob.escape(ticker)} *"  # Or T would match every row.
        if len(words) > 1:  # In "too low", LOW is no ticker.
            phrase = f"* {glob.escape(' '.join(words))}*"
            filters.append(("(symbols GLOB ? OR words GLOB ?)", whole, phrase))
        else:
            filters.append(("symbols GLOB ?", whole))
    return filters


def today(store: Projection, midnight: datetime) -> Today:
    sql = "SELECT counts_as, gate, status FROM {signals} WHERE at >= ?"
    rows = store.execute(sql, microseconds(midnight))
    funnel = Funnel(
        gates=Counter(gate for kind, gate, _ in rows if kind == "alert"),
        reviews=sum(kind == "review" and gate == "passed" for kind, gate, _ in rows),
        outcomes=Counter(status for _, gate, status in rows if gate == "passed"),
    )
    return Today(
        open_ids=[row.id for row in _open_signals(store)],
        latest=search(store, Query(since=midnight))[0],
        funnel=funnel,
        is_empty=not store.execute("SELECT 1 FROM {signals} LIMIT 1"),
    )


class ScorecardVersion(NamedTuple):
    """It changes whenever `scorecard` could."""

    build: str
    ends: list[StreamPosition | None]
    signals: int  # `since` moves with the clock, but matters only when a signal drops out.


def scorecard_version(store: Projection, since: datetime | None) -> ScorecardVersion:
    position = store.position()
    assert position
    count = "SELECT count(*) FROM {ideas} WHERE at >= ?"
    signals = store.execute(count, _start(since))[0][0] if since else 0
    return ScorecardVersion(position.build, [*map(position.cursor.get, STREAMS)], signals)


def scorecard(store: Projection, since: datetime | None = None) -> Scorecard:
    """Of the signals that reached the gates at `since` or later, with no real trades."""
    from shared.views.scoring import score  # NumPy is too large to load in every worker.

    found = store.execute(
        "SELECT path, group_concat(packed, ''), group_concat(ticker, char(10)) FROM {ideas} "
        "WHERE path > x'' AND at >= ? GROUP BY path",
        start := _start(since),
    )
    decode = msgspec.json.Decoder(SignalPath).decode
    cells = [
        Cell(decode(path), bytes.fromhex(packed), tickers.split("\n"))
        for path, packed, tickers in found
    ]
    # An earlier review decides whether a later one of the same alert counts.
    wanted = "WHERE path IS NULL AND (at >= ? OR review_of NOT NULL) ORDER BY number"
    return score(store.rows(IDEAS, wanted, start), since, cells)


def plan_exits(store: Projection, signal_ids: Iterable[str]) -> list[tuple[str, bytes]]:
    """Each graded card's id, and its `PlanExit` as JSON."""
    sql = f"SELECT key, plan FROM {{ideas}} WHERE {_KEY_IN} AND plan NOT NULL ORDER BY key"
    return store.execute(sql, _json_list(signal_ids))


def coverage(store: Projection, since: datetime | None) -> Coverage:
    start = _start(since)
    found = store.execute("SELECT at FROM {ideas} WHERE at >= ?", start)
    times = [datetime.fromtimestamp(at / 1e6, UTC) for (at,) in found]
    return Coverage(times, store.rows(IDEAS, "WHERE ended IS NULL AND at >= ?", start))


def tracked_ideas(store: Projection) -> dict[str, Idea]:
    """All that a track record depends on, oldest first, with the trade that ended last."""
    last = "SELECT number FROM {ideas} ORDER BY ended DESC LIMIT 1"
    found = store.execute(
        f"SELECT key, data FROM {{ideas}} WHERE is_tracked OR number = ({last}) ORDER BY number"
    )
    return {key: IDEAS.decode(data) for key, data in found}


def ungraded_ids(store: Projection, others: Iterable[str]) -> list[str]:
    """Of the signals with a verdict, oldest first, and then of `others`."""
    found = store.execute("SELECT key FROM {ideas} WHERE ended IS NULL ORDER BY number")
    # A review that met a halt is no idea.
    halted = store.rows(SIGNALS, "WHERE gate = ? AND counts_as = 'review'", HALTED)
    rows = halted + store.rows(SIGNALS, f"WHERE {_KEY_IN}", _json_list(others))
    ids = [key for (key,) in found] + [row.id for row in rows if not row.result]
    return list(dict.fromkeys(ids))


def graded_since(store: Projection, day: date) -> int:
    """How many grades became final on a New York date or later."""
    [(count,)] = store.execute(
        "SELECT count(*) FROM {ideas} WHERE graded_day >= ?", day.toordinal()
    )
    return int(count)


def research_runs(store: Projection, page: int) -> tuple[list[RunRow], int]:
    """A page of runs, newest first, and how many there are in all."""
    [(total,)] = store.execute("SELECT count(*) FROM {runs}")
    limits = PAGE_RUNS, (page - 1) * PAGE_RUNS
    return store.rows(RUNS, "ORDER BY number DESC LIMIT ? OFFSET ?", *limits), total


def earnings_studies(store: Projection) -> dict[str, list[Quarter]]:
    """By ticker, the latest release first."""
    studies = [quarters_of(events) for events in store.rows(STUDIES)]
    studies.sort(key=lambda quarters: quarters[-1].release.accepted_at, reverse=True)
    return {quarters[0].release.ticker: quarters for quarters in studies}


def latest_study_jobs(store: Projection) -> dict[str, StudyJob]:
    """The latest job of each ticker, oldest first."""
    latest = (
        "WHERE number IN (SELECT max(number) FROM {study_jobs} GROUP BY ticker) ORDER BY number"
    )
    return {normalize_ticker(job.study.ticker): job for job in store.rows(STUDY_JOBS, latest)}


def totals(store: Projection) -> tuple[Totals, int]:
    """The counters, and the number of open cards."""
    open_cards = sum(bool(row.action) for row in _open_signals(store))
    return next(iter(store.rows(TOTALS)), Totals()), open_cards


def first_alert_at(store: Projection) -> datetime | None:
    return next((each.first_alert_at for each in store.rows(TOTALS)), None)


def _open_signals(store: Projection) -> list[Row]:
    return store.rows(SIGNALS, "WHERE is_open = 1 ORDER BY number DESC")


def _start(since: datetime | None) -> int:
    return microseconds(since) if since else -(2**63)


def _json_list(keys: Iterable[str]) -> str:
    return msgspec.json.encode([*keys]).decode()
