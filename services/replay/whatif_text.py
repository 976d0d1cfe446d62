"""Formats a what-if for the terminal, a job's summary and its report."""

from collections.abc import Iterator, Sequence

import msgspec

from services.replay.whatif import Flip, WhatIf, change_in_r
from services.replay.whatif_calls import Calls, ChangedCall
from services.replay.whatif_rules import Change
from shared.formats.numbers import show_number
from shared.formats.text import counted
from shared.formats.times import show_time
from shared.trading.confidence_intervals import Mean
from shared.views.scorecard_numbers import show_evidence, show_r, show_range

HEADING = ("Time (ET)", "Signal", "Idea", "Would be", "Its R", "Because")
CALLS_HEADING = ("Time (ET)", "Signal", "Idea", "Would be", "Its R", "Was")
NO_CHANGE = "These are the rules in force."
COMPARISON_NOTE = (
    "R is the underlying's move. Ranges are 95% intervals, and only the last row of each part "
    "allows for the number of files. Give one --rules for its list of changes."
)

_CONCLUSIONS = {
    "positive": "These rules did better",
    "negative": "These rules did worse",
    "unclear": "That could be luck",
    "too few": "That is too few to judge by",
}
_SIGNS = {"positive": "better", "negative": "worse", "unclear": "may be luck", "too few": "too few"}


def show_change(change: Change) -> str:
    caveat = "" if change.can_flip or change.is_weight else ", which cannot flip a verdict"
    return f"{change.key}: {_value(change.current)} to {_value(change.tried)}{caveat}"


def _value(value: object) -> str:
    if isinstance(value, float):
        return show_number(value)
    return "unset" if value is None else msgspec.json.encode(value).decode()


def cells(flip: Flip) -> tuple[str, ...]:
    marks = {"knock-on": flip.knock_on, "already so": flip.under_current_rules}
    return (
        show_time(flip.at, year=True),
        flip.signal_id,
        f"{flip.ticker} {flip.direction}",
        ", ".join([flip.now, *(mark for mark, applies in marks.items() if applies)]),
        _its_r(flip),
        flip.now_reason or f"No longer: {flip.was_reason}",
    )


def call_cells(call: ChangedCall) -> tuple[str, ...]:
    at, idea = show_time(call.at, year=True), f"{call.ticker} {call.direction}"
    return at, call.signal_id, idea, call.now, _its_r(call), call.was


def _its_r(row: Flip | ChangedCall) -> str:
    if row.r is None:
        return "not filled" if row.result else "ungraded"
    return f"{row.r:+.2f}{', deferred' if row.deferred else ''}"


def comparison_rows(reports: Sequence[WhatIf]) -> list[list[str]]:
    """A row for each figure, with a column for each report."""
    has_calls = any(each.calls for each in reports)
    columns = [_column(each, has_calls) for each in reports]
    return [[row[0][0], *(cell for _, cell in row)] for row in zip(*columns, strict=True)]


def _column(report: WhatIf, has_calls: bool) -> list[tuple[str, str]]:
    admitted = sum(flip.now == "admitted" for flip in report.flips)
    column = [
        ("Newly admitted", f"{admitted:,}"),
        ("Newly rejected", f"{len(report.flips) - admitted:,}"),
        *_change_cells(report, report.ungraded + report.deferred),
    ]
    if has_calls:
        gained, lost = _takes(calls := report.calls)
        column += [("TAKEs gained", f"{gained:,}"), ("TAKEs lost", f"{lost:,}")]
        column += _change_cells(calls, calls.ungraded if calls else 0)
    return column


def _change_cells(part: WhatIf | Calls | None, left_out: int) -> list[tuple[str, str]]:
    cells = ["", "", "", ""]
    if part and (found := part.mean_r_change).count:
        cells = [show_r(part.r_change), show_r(found.value), show_range(found), _SIGNS[found.sign]]
    labels = ("  not counted yet", "  change in R", "  a trade", "  range", "  so")
    return list(zip(labels, (f"{left_out:,}", *cells), strict=True))


def _takes(calls: Calls | None) -> tuple[int, int]:
    """How many are gained, and how many lost."""
    added = [call.takes_added for call in calls.changed] if calls else []
    return added.count(1), added.count(-1)


def findings(report: WhatIf) -> Iterator[str]:
    yield from _verdict_findings(report)
    if report.calls:
        yield from _call_findings(report.calls)
        if admitted := sum(flip.now == "admitted" for flip in report.flips):
            yield f"Newly admitted, and so with no call until a backtest makes one: {admitted:,}."


def _call_findings(calls: Calls) -> Iterator[str]:
    gained, lost = _takes(calls)
    yield (
        f"Calls changed: {len(calls.changed):,} of {calls.cards:,}. "
        f"TAKEs gained: {gained:,}. TAKEs lost: {lost:,}."
    )
    if calls.skipped:
        yield f"Left out: {counted(calls.skipped, 'card')} by a model, or stored without evidence."
    if gained + lost > calls.ungraded:
        yield (
            f"Change in R had every TAKE been taken: {calls.r_change:+,.2f}, with "
            f"{calls.ungraded:,} ungraded or deferred left out."
        )
        yield _conclusion(calls.mean_r_change)
    elif calls.ungraded:
        yield "Change in R from the calls: unknown, as each is ungraded or deferred."


def _conclusion(found: Mean) -> str:
    return f"{_CONCLUSIONS[found.sign]}{show_evidence(found)}."


def _verdict_findings(report: WhatIf) -> Iterator[str]:
    flips, count = report.flips, len(report.flips)
    if not flips:
        yield f"No verdict flips, of {report.signals:,} on record."
        return
    admitted = sum(flip.now == "admitted" for flip in flips)
    yield (
        f"Flips: {count:,} of {report.signals:,} verdicts. Admitted: {admitted:,}. "
        f"Rejected: {count - admitted:,}. Knock-on: {sum(flip.knock_on for flip in flips):,}."
    )
    if report.deferred:
        yield (
            f"Deferred: {counted(report.deferred, 'recent trade')}, left out until the slower "
            "trades of the same days have ended, as losses tend to end first."
        )
    if not (graded := count - report.ungraded - report.deferred):
        why = "counts" if report.deferred else "is graded"
        yield f"Change in R: unknown, as no flip {why} yet."
    else:
        yield (
            f"Change in R: {report.r_change:+,.2f} from {graded:,} graded, with "
            f"{report.ungraded:,} ungraded left out. That is the underlying's move, not option "
            "profit, had every admitted signal been taken."
        )
        yield _conclusion(report.mean_r_change)
    if anyway := [flip for flip in flips if flip.under_current_rules]:
        r = f", worth {change_in_r(anyway):+,.2f}R" if any(flip.result for flip in anyway) else ""
        yield (
            f"Already so: {len(anyway):,}{r}. The rules in force would flip those too, "
            "having been edited since."
        )
