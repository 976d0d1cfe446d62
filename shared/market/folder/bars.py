"""Turn a file's rows into bars with opening and closing times. Raises ValueError with the cause."""

from datetime import date, datetime, time, timedelta
from itertools import pairwise, repeat
from statistics import median_low
from typing import NamedTuple

from shared.events.alerts import Asset
from shared.formats.dates import AmbiguousDate, detect_day_first, read_date, read_time
from shared.market.bars import DAY
from shared.market.folder.bad_rows import SkippedRow, locate_skipped_rows, without_days_of
from shared.market.folder.bar_layout import TIME_ZONE_HINT, Layout, check_implied_order
from shared.market.folder.bar_rows import Row, read_layout, read_rows
from shared.market.folder.bar_times import bar_spans, cut_short, in_zone, read_plain_times
from shared.market.folder.plain_rows import read_plain_columns
from shared.market.roll_up import roll_up
from shared.market.series import Series
from shared.market.source import Bar
from shared.market.usual_day import is_part_of_a_day
from shared.trading.hours import (
    Session,
    keeps_nyse_hours,
    session,
)

_LONG_WEEKEND_DAYS = 4

_Stamped = list[tuple[datetime, Row]]
_Spans = list[tuple[Session, Row]]


class FileBars(NamedTuple):
    daily: Series
    own: Series  # The file's own bars, whether daily or intraday.
    length: timedelta  # Of its own bars.
    left_out: list[SkippedRow]
    is_adjusted: bool


class LongerThanDaily(ValueError):
    """The file has weekly or monthly bars."""


class _Parsed(NamedTuple):
    bars: list[Bar]
    interval: timedelta | None
    zoneless: list[datetime]  # The times that were written without a zone.
    left_out: list[SkippedRow]


def read_bars(text: str, asset: Asset, saved_at: datetime) -> FileBars:
    """A file's bars, oldest first, without one that was still forming when the file was saved."""
    text, layout = read_layout(text)
    parsed = _by_column(text, layout, asset) or _by_row(text, layout, asset)
    bars, interval, zoneless, left_out = parsed
    if not interval:
        _check_daily(bars)
    if bars[-1].opens_at <= saved_at < bars[-1].closes_at:
        bars.pop()
    elif asset == "stock" and not interval and is_part_of_a_day(bars[:-1], bars[-1]):
        # A copy has a later time than the export, so only the volume can tell.
        problem = "its last day has far less volume than any recent one, so it may be unfinished"
        left_out = [*left_out, SkippedRow(*bars.pop()[:2], 0, problem)]
    own = Series(bars)
    if not interval:
        return FileBars(own, own, DAY, left_out, layout.is_adjusted)
    daily = roll_up(own, asset)
    if keeps_nyse_hours(asset):
        _check_new_york_time(zoneless, daily)
    whole_days = Series(without_days_of(daily, left_out))
    return FileBars(whole_days, own, interval, left_out, layout.is_adjusted)


def _by_column(text: str, layout: Layout, asset: Asset) -> _Parsed | None:
    """None if any row needs a closer look."""
    if (columns := read_plain_columns(text, layout.header)) is None:
        return None
    if (
        times := read_plain_times(columns.times, asset, layout.zone, layout.has_unknown_zone)
    ) is None:
        return None
    values = (
        each[::-1] if times.is_reversed else each for each in (*columns.prices, columns.volumes)
    )
    rows = zip(times.opens, times.closes, *values, strict=True)
    bars = list(map(tuple.__new__, repeat(Bar), rows))  # Several times as fast as `Bar(*row)`.
    return _Parsed(bars, times.interval, times.zoneless, [])


def _by_row(text: str, layout: Layout, asset: Asset) -> _Parsed:
    rows = read_rows(text, layout)
    rows = [_check_sign(row, asset) for row in rows if row.prices or row.problem]
    stamped, undated = _with_timestamps(rows)
    _refuse_if_mostly_bad([*undated, *(row for _, row in stamped)])
    zoneless = [at for at, row in stamped if not (at.tzinfo or layout.zone) and row.prices]
    stamps = [in_zone(at, layout.zone) for at, _ in stamped]
    interval, hours = bar_spans(stamps, asset, layout.has_unknown_zone and bool(zoneless))
    spans = _without_conflicts([(span, row) for span, (_, row) in zip(hours, stamped, strict=True)])
    _refuse_if_mostly_bad([*undated, *(row for _, row in spans)])
    left_out = [SkippedRow(*span, row.line, row.problem) for span, row in spans if row.problem]
    left_out += locate_skipped_rows(undated, spans)
    by_span = dict(reversed(spans))
    bars = [Bar(*span, *r.prices, r.volume) for span, r in sorted(by_span.items()) if r.prices]
    if not layout.has_headings:
        check_implied_order(bars)
    if interval:
        closes = cut_short([bar.opens_at for bar in bars], [bar.closes_at for bar in bars])
        bars = [Bar(bar.opens_at, at, *bar[2:]) for bar, at in zip(bars, closes, strict=True)]
    return _Parsed(bars, interval, zoneless, left_out)


def _check_sign(row: Row, asset: Asset) -> Row:
    if asset != "future" and row.prices and min(row.prices) < 0:
        return _mark_bad(row, f"line {row.line} has a negative price")
    return row


def _mark_bad(row: Row, problem: str) -> Row:
    return row._replace(prices=None, problem=row.problem or problem)


def _refuse_if_mostly_bad(rows: list[Row]) -> None:
    """If half the rows are bad, the file is probably misread and the rest cannot be trusted."""
    if not rows:
        raise ValueError("has no bars")
    if 2 * len(bad := [row for row in rows if row.problem]) >= len(rows):
        raise ValueError(f"{min(bad).problem} ({len(bad):,} of its {len(rows):,} rows are bad)")


def _with_timestamps(rows: list[Row]) -> tuple[_Stamped, list[Row]]:
    """Each row with its time as written, and then the rows that have none."""
    try:
        return _read_times(rows, None)
    except AmbiguousDate:
        pass
    texts = [row.when for row in rows]
    try:
        day_first = detect_day_first(texts)
    except ValueError as error:
        raise ValueError(f"mixes two orders of date: {error}") from None
    if day_first is None:
        day_first = _day_first_by_trading_days(texts)
    # One date typed as 04/01/1999 among dates in another form is only a bad row.
    return _read_times(rows, day_first, may_be_ambiguous=1 + len(rows) // 100)


def _read_times(
    rows: list[Row], day_first: bool | None, may_be_ambiguous: int = 0
) -> tuple[_Stamped, list[Row]]:
    stamped, undated, ambiguous = [], [], []
    for row in rows:
        try:
            stamped.append((read_time(row.when, day_first=day_first), row))
        except ValueError as error:
            problem = f"line {row.line}: {error}"
            undated.append(_mark_bad(row, problem))
            if isinstance(error, AmbiguousDate):
                ambiguous.append(problem)
            if len(ambiguous) > may_be_ambiguous:
                raise AmbiguousDate(ambiguous[0]) from None
    return stamped, undated


def _day_first_by_trading_days(texts: list[str]) -> bool | None:
    """The order in which the dates are a run of trading days, if that is true of just one."""
    try:
        days = {
            order: sorted({read_date(text, day_first=order) for text in texts})
            for order in (False, True)
        }
    except ValueError:
        return None
    runs = [order for order in days if _skips_no_session(days[order])]
    if len(runs) != 1:
        return None
    # Monthly bars, read the wrong way round, are the first days of January, weekends and all.
    monthly = all(day.day == 1 for day in days[not runs[0]])
    return None if monthly and not all(map(session, days[runs[0]])) else runs[0]


def _skips_no_session(days: list[date]) -> bool:
    return not any(
        session(day + DAY * skipped)
        for day, later in pairwise(days)
        for skipped in range(1, (later - day).days)
    )


def _check_new_york_time(zoneless: list[datetime], daily: list[Bar]) -> None:
    """Times from another zone fall at night, or leave every session only partly covered."""
    at_night = any(not time(3) <= stamp.time() <= time(20) for stamp in zoneless)
    if at_night or (not daily and len({stamp.date() for stamp in zoneless}) >= 3):
        raise ValueError(f"has times that do not fit New York's trading hours: {TIME_ZONE_HINT}")


def _check_daily(bars: list[Bar]) -> None:
    gaps = [round((later.opens_at - bar.opens_at) / DAY) for bar, later in pairwise(bars)]
    if len(gaps) >= 3 and (usual := median_low(gaps)) > _LONG_WEEKEND_DAYS:
        raise LongerThanDaily(f"has bars {usual} days apart: save daily or intraday ones")


def _without_conflicts(spans: _Spans) -> _Spans:
    """Where two rows disagree about one bar, both are marked bad."""
    firsts: dict[Session, Row] = {}
    conflicts: dict[Session, str] = {}
    for span, row in spans:
        if (first := firsts.setdefault(span, row)).prices != row.prices:
            conflicts[span] = f"lines {first.line} and {row.line} give different prices for one bar"
    return [
        (span, _mark_bad(row, conflicts[span]) if span in conflicts else row) for span, row in spans
    ]
