"""Whether earnings fall inside a trade's window, and the fact of past earnings moves."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from services.context.calendars.catalysts import days_listed
from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.contexts import Catalyst, Fact
from shared.events.earnings_studies import Move, QuarterAttributed, QuarterMeasured
from shared.events.lessons import Lesson
from shared.events.options import Chain
from shared.trading.hours import new_york_date
from shared.views.lessons import newest_first

Moves = tuple[Move, ...]  # Newest first.

MAX_MOVES = 8
ENOUGH_MOVES = 4  # With fewer from a study, EDGAR is read too.
MAX_LESSONS = 4
LONGEST_QUARTER = timedelta(days=135)  # A longer gap means that a report is missing.


def is_in_window(
    earnings: Catalyst, signal: Signal, chain: Fact[Chain] | None, now: datetime
) -> bool:
    """Among the listed catalysts, or before an expiry that the card may propose."""
    contracts = chain.value.contracts if chain and chain.value else ()
    listed_until = new_york_date(now) + timedelta(days=days_listed(signal, now))
    return earnings.date <= max([listed_until, *(each.expiry for each in contracts)])


def recorded_moves(trail: Iterable[Event]) -> list[Move]:
    measured = (event for event in trail if isinstance(event, QuarterMeasured))
    return list({event.release.accession: event.move for event in measured}.values())


def study_lessons(trail: Iterable[Event], now: datetime) -> tuple[Lesson, ...]:
    lessons = (event.feedback for event in trail if isinstance(event, QuarterAttributed))
    return tuple(newest_first(each for each in lessons if each.known_at <= now)[:MAX_LESSONS])


def moves_fact(
    moves: Iterable[Move], source: str, reports_on: date, now: datetime, problem: str | None = None
) -> Fact[Moves]:
    """The latest of the moves that were known by `now`."""
    known = sorted((m for m in moves if m.known_at <= now), key=lambda m: m.known_at, reverse=True)
    if not known:
        return Fact(source=source, status="unavailable", note=problem or "no report was found")
    is_current = reports_on - known[0].to_day <= LONGEST_QUARTER
    notes = [None if is_current else "the latest report is missing", problem]
    return Fact(
        source=source,
        status="ok" if is_current else "stale",
        at=known[0].known_at,
        value=tuple(known[:MAX_MOVES]),
        note="; ".join(filter(None, notes)) or None,
    )


def is_enough(fact: Fact[Moves]) -> bool:
    return fact.status == "ok" and len(fact.value or ()) >= ENOUGH_MOVES
