"""Rules for the book, recent Takes and circuit breakers: how old and how long each may be."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import get_args

from msgspec.structs import replace

from services.context.book.exposure import measure_exposure
from shared.events.alerts import Breaker
from shared.events.base import Event
from shared.events.contexts import Book, Exposure, Fact, Take
from shared.events.decisions import DecisionMade
from shared.events.regime import Defcon, Reading
from shared.formats.numbers import show_span
from shared.formats.text import clip
from shared.market.sectors import UNKNOWN

# Source names, as cards show them.
UPSTREAM = "upstream"
DEFCON_LINE = "DEFCON line"
OWN_RECORD = "stored alerts"

POSITIONS_MAX_AGE = timedelta(days=3)  # So that a file saved on Friday lasts the weekend.
TAKES_MAX_AGE = timedelta(days=3)  # Applies when there is no positions file.
CLOCK_SKEW = timedelta(minutes=5)
BREAKER_WINDOW = timedelta(hours=2)
ACTIVE_BREAKER_MAX_AGE = timedelta(days=1)  # Stored alerts never say that one has cleared.
SAME_BREAKER_WITHIN = timedelta(minutes=2)

MAX_POSITIONS = 100
MAX_TAKES = 50
MAX_LISTED = 25  # Of warnings, breakers, and each list in the exposure.

Breakers = tuple[Breaker, ...]


def book_fact(book: Book, name: str, saved_at: datetime, now: datetime) -> Fact[Book]:
    note = _age_note(saved_at, now)
    return Fact(source=name, status="stale" if note else "ok", at=saved_at, value=book, note=note)


def defcon_reading(levels: Sequence[Defcon], saved_at: datetime, now: datetime) -> Reading | None:
    if not levels:
        return None
    old = _age_note(saved_at, now)
    differ = (
        "the file has lines that differ, and the worst counts" if len(set(levels)) > 1 else None
    )
    return Reading(
        source=DEFCON_LINE,
        status="stale" if old else "ok",
        at=saved_at,
        defcon=worst(levels),
        note=_joined(old, differ),
    )


def worst(levels: Iterable[Defcon]) -> Defcon:
    return max(levels, key=get_args(Defcon).index)


def _age_note(saved_at: datetime, now: datetime) -> str | None:
    age = now - saved_at
    return f"the file was last saved {show_span(age)} ago" if age > POSITIONS_MAX_AGE else None


def with_sectors(book: Book, sectors: Mapping[str, str]) -> Book:
    positions = (replace(each, sector=sectors.get(each.ticker, UNKNOWN)) for each in book.positions)
    return replace(book, positions=tuple(positions))


def book_exposure(fact: Fact[Book], ticker: str, sector: str) -> tuple[Fact[Book], Exposure | None]:
    """The exposure of the whole book, with both then truncated to fit in an event."""
    if (book := fact.value) is None:
        return fact, None
    whole = measure_exposure(book.positions, ticker, sector)
    exposure = replace(
        whole,
        same_ticker=whole.same_ticker[:MAX_LISTED],
        same_sector=whole.same_sector[:MAX_LISTED],
        expiry_clusters=tuple(
            replace(cluster, tickers=cluster.tickers[:MAX_LISTED])
            for cluster in whole.expiry_clusters[:MAX_LISTED]
        ),
    )
    fact = truncate_book(fact)
    overlaps = f"overlaps and clusters are cut at {MAX_LISTED}" if exposure != whole else None
    return replace(fact, note=_joined(fact.note, overlaps)), exposure


def truncate_book(fact: Fact[Book]) -> Fact[Book]:
    """As much of the book as fits in an event."""
    if (book := fact.value) is None:
        return fact
    note = _joined(
        fact.note,
        _truncation_note(book.positions, MAX_POSITIONS, "positions"),
        _truncation_note(book.warnings, MAX_LISTED, "warnings"),
    )
    book = Book(positions=book.positions[:MAX_POSITIONS], warnings=book.warnings[:MAX_LISTED])
    return replace(fact, value=book, note=note)


def takes_since(book: Fact[Book], trail: Iterable[Event], now: datetime) -> tuple[Take, ...]:
    """The Takes that the positions file is too old to show, oldest first."""
    since = now - TAKES_MAX_AGE
    # A file that is dated in the future would hide every Take until then.
    if book.value is not None and book.at and book.at <= now + CLOCK_SKEW:
        since = book.at
    return tuple(
        made.as_take()
        for made in trail
        if isinstance(made, DecisionMade) and made.request.at > since
    )


def merge_breakers(
    own: Iterable[Breaker], upstream: Fact[Breakers] | None, now: datetime
) -> Fact[Breakers]:
    """Those of the last two hours or still active, newest first. `upstream` is None if unset."""
    theirs = [b for b in (upstream and upstream.value) or () if b.active or _is_recent(b, now)]
    ours = [
        _shortened(breaker)
        for breaker in own
        if _is_recent(breaker, now)
        or (breaker.active and now - breaker.fired_at <= ACTIVE_BREAKER_MAX_AGE)
        if not any(_is_same(breaker, other) for other in theirs)
    ]
    found = sorted([*theirs, *ours], key=lambda each: (each.active, each.fired_at), reverse=True)
    fact = Fact(
        source=OWN_RECORD if upstream is None else f"{UPSTREAM} and {OWN_RECORD}",
        status="ok" if upstream is None or upstream.status == "ok" else "stale",
        at=now,
        value=tuple(found[:MAX_LISTED]),
        note=_joined(
            upstream.note if upstream else None, _truncation_note(found, MAX_LISTED, "breakers")
        ),
    )
    # While the upstream is unavailable, having none stored does not mean that there are none.
    return upstream if upstream and upstream.value is None and not found else fact


def _is_recent(breaker: Breaker, now: datetime) -> bool:
    return now - breaker.fired_at <= BREAKER_WINDOW


def _is_same(one: Breaker, other: Breaker) -> bool:
    apart = abs(one.fired_at - other.fired_at)
    return one.trigger.lower() == other.trigger.lower() and apart <= SAME_BREAKER_WITHIN


def _shortened(breaker: Breaker) -> Breaker:
    return replace(
        breaker,
        trigger=clip(breaker.trigger, 80),
        severity=breaker.severity and clip(breaker.severity, 40),
        details=breaker.details and clip(breaker.details, 200),
    )


def _truncation_note(items: Sequence[object], limit: int, what: str) -> str | None:
    return f"only {limit} of {len(items)} {what} are listed" if len(items) > limit else None


def _joined(*notes: str | None) -> str | None:
    return "; ".join(filter(None, notes)) or None
