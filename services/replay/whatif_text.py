"""Formats a what-if for the terminal, a job's summary and its report."""

from collections.abc import Iterator

import msgspec

from services.replay.whatif import Change, Flip, WhatIf, change_in_r
from shared.formats.numbers import show_number
from shared.formats.times import show_time
from shared.views.scorecard_numbers import show_evidence

HEADING = ("Time (ET)", "Signal", "Idea", "Would be", "Its R", "Because")
NO_CHANGE = "These are the rules in force."

_CONCLUSIONS = {
    "positive": "These rules did better",
    "negative": "These rules did worse",
    "unclear": "That could be luck",
    "too few": "That is too few to judge by",
}


def show_change(change: Change) -> str:
    caveat = "" if change.can_flip else ", which cannot flip a verdict"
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
        f"{flip.r:+.2f}" if flip.r is not None else "not filled" if flip.result else "ungraded",
        flip.now_reason or f"No longer: {flip.was_reason}",
    )


def findings(report: WhatIf) -> Iterator[str]:
    flips, count = report.flips, len(report.flips)
    if not flips:
        yield f"No verdict flips, of {report.signals:,} on record."
        return
    admitted = sum(flip.now == "admitted" for flip in flips)
    yield (
        f"Flips: {count:,} of {report.signals:,} verdicts. Admitted: {admitted:,}. "
        f"Rejected: {count - admitted:,}. Knock-on: {sum(flip.knock_on for flip in flips):,}."
    )
    if report.ungraded == count:
        yield "Change in R: unknown, as no flip is graded yet."
    else:
        yield (
            f"Change in R: {report.r_change:+,.2f} from {count - report.ungraded:,} graded, with "
            f"{report.ungraded:,} ungraded left out. That is the underlying's move, not option "
            "profit, had every admitted signal been taken."
        )
        yield f"{_CONCLUSIONS[report.mean_r_change.sign]}{show_evidence(report.mean_r_change)}."
    if anyway := [flip for flip in flips if flip.under_current_rules]:
        r = f", worth {change_in_r(anyway):+,.2f}R" if any(flip.result for flip in anyway) else ""
        yield (
            f"Already so: {len(anyway):,}{r}. The rules in force would flip those too, "
            "having been edited since."
        )
