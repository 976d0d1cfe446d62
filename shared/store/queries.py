"""Queries on the read models. Pass one of these to `ReadModels.read`."""

import glob
from collections import Counter
from datetime import UTC, date, datetime
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from shared.formats.text import flattened, printable
from shared.store.projection import Projection
from shared.store.tables import IDEAS, RUNS, SIGNALS, STUDIES, STUDY_JOBS, TOTALS, microseconds
from shared.trading.tickers import normalize_ticker
from shared.views.earnings_study import Quarter, quarters_of
from shared.views.real_dollars import score_real_trades
from shared.views.real_trades import NO_TRADES, PlanExit, RealTrades
from shared.views.research_run_rows import PAGE_RUNS, RunRow
from shared.views.scorecard import STREAMS, Fills, RealDollars, Scorecard
from shared.views.scorecard_signals import Cell, Coverage, Idea, SignalPath
from shared.views.signal_history import PAGE_ROWS, Funnel, Query, Row, Today
from shared.views.study_runs import StudyJob
from shared.views.totals import Totals

Filter = tuple[str, *tuple[object, ...]]  # A condition in SQL, and its values.

_NEWEST_FIRST = "ORDER BY at DESC, number DESC"
_MAX_SCORED = 4

# By the state of the store. An open page is drawn again at every event, and few change a score.
_scored: dict[tuple[object, ...], Scorecard] = {}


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


def scorecard(
    store: Projection, since: datetime | None = None, trades: RealTrades = NO_TRADES
) -> Scorecard:
    """Of the signals that reached the gates, and the trades that opened, at `since` or later."""
    start, position = microseconds(since) if since else -(2**63), store.position()
    assert position
    # `since` moves with the clock, but the period changes only when a signal drops out of it.
    [(count,)] = store.execute("SELECT count(*) FROM {ideas} WHERE at >= ?", start)
    state = position.build, *(position.cursor.get(stream) for stream in STREAMS), count
    if (card := _scored.get(state)) is None:
        if len(_scored) >= _MAX_SCORED:
            _scored.clear()
        card = _scored[state] = _score_signals(store, since, start)
    fills, dollars = _real(store, trades, since)
    return replace(card, since=since, fills=fills, real_dollars=dollars)


def _score_signals(store: Projection, since: datetime | None, start: int) -> Scorecard:
    from shared.views.scoring import score  # NumPy is too large to load in every worker.

    found = store.execute(
        "SELECT path, group_concat(packed, ''), group_concat(ticker, char(10)) FROM {ideas} "
        "WHERE path > x'' AND at >= ? GROUP BY path",
        start,
    )
    decode = msgspec.json.Decoder(SignalPath).decode
    cells = [
        Cell(decode(path), bytes.fromhex(packed), tickers.split("\n"))
        for path, packed, tickers in found
    ]
    # An earlier review decides whether a later one of the same alert counts.
    wanted = "WHERE path IS NULL AND (at >= ? OR review_of NOT NULL) ORDER BY number"
    return score(store.rows(IDEAS, wanted, start), since, cells)


def _real(store: Projection, real: RealTrades, since: datetime | None) -> tuple[Fills, RealDollars]:
    ids = msgspec.json.encode([each.signal_id for each in real.trades if each.signal_id]).decode()
    plans = store.execute(
        "SELECT key, plan FROM {ideas} WHERE key IN (SELECT value FROM json_each(?))", ids
    )
    if since:  # It moves with the clock, but the first trade of the period does not.
        since = next((each.opened.at for each in real.trades if each.opened.at >= since), since)
    return _score_real(real, tuple(plans), since)


@lru_cache(maxsize=4)  # An open page is drawn again at every event.
def _score_real(
    real: RealTrades, plans: tuple[tuple[str, bytes | None], ...], since: datetime | None
) -> tuple[Fills, RealDollars]:
    decode = msgspec.json.Decoder(PlanExit).decode
    return score_real_trades(real.trades, {key: decode(plan) for key, plan in plans if plan}, since)


def coverage(store: Projection, since: datetime | None) -> Coverage:
    start = microseconds(since) if since else -(2**63)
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
