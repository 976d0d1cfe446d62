"""Rules for the book and circuit breakers: how old and how long each may be."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, get_args

from msgspec.structs import replace

from services.context.book.exposure import find_clusters, measure_exposure
from shared.events.alerts import Breaker
from shared.events.book import MergedBook
from shared.events.contexts import Book, ExpiryCluster, Exposure, Fact
from shared.events.lookups import BookRead
from shared.events.regime import Defcon, Reading
from shared.formats.numbers import show_span
from shared.formats.text import clip
from shared.market.sectors import UNKNOWN
from shared.portfolio.bets import bets_in

# Source names, as cards show them.
UPSTREAM = "upstream"
DEFCON_LINE = "DEFCON line"
OWN_RECORD = "stored alerts"

POSITIONS_MAX_AGE = timedelta(days=3)  # So that a file saved on Friday lasts the weekend.
BREAKER_WINDOW = timedelta(hours=2)
ACTIVE_BREAKER_MAX_AGE = timedelta(days=1)  # Stored alerts never say that one has cleared.
SAME_BREAKER_WITHIN = timedelta(minutes=2)

MAX_POSITIONS = 100
MAX_BETS = 100
MAX_LINES = 200
MAX_LISTED = 25  # Of warnings, breakers, and each list in the exposure.

_DEFCONS = get_args(Defcon)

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
    return max(levels, key=_DEFCONS.index)


def _age_note(saved_at: datetime, now: datetime) -> str | None:
    age = now - saved_at
    return f"the file was last saved {show_span(age)} ago" if age > POSITIONS_MAX_AGE else None


def with_sectors(fact: Fact[Book], sectors: Mapping[str, str]) -> Fact[Book]:
    if (book := fact.value) is None:
        return fact
    positions = (replace(each, sector=sectors.get(each.ticker, UNKNOWN)) for each in book.positions)
    return replace(fact, value=replace(book, positions=tuple(positions)))


def book_facts(
    book: MergedBook, sectors: Mapping[str, str], ticker: str, sector: str
) -> dict[str, Any]:
    """The fields of a context that come from the book."""
    file, exposure = book_exposure(book.file, ticker, sector)
    if exposure and book.has_journal:
        trades = {each.trade_id for each in book.holdings if each.source == "journal"}
        rows = sum(each.source == "file" for each in book.holdings)
        expiries = dict.fromkeys((each.ticker, each.expiry) for each in book.holdings)
        exposure = replace(
            exposure,
            open_count=len(trades) + rows,
            expiry_clusters=_shortened_clusters(find_clusters(expiries)),
        )
    bets = bets_in(book.holdings, book.takes, sectors)
    own = [bet for bet in bets[MAX_BETS:] if bet.ticker == ticker]
    return {
        "book": replace(file, note=_joined(file.note, _truncation_note(bets, MAX_BETS, "tickers"))),
        "exposure": exposure,
        "takes": book.takes,
        "bets": (*bets[:MAX_BETS], *own),
        "disagreements": book.disagreements[:MAX_LISTED],
    }


def book_read(book: MergedBook, lines: Sequence[str], request_id: str, now: datetime) -> BookRead:
    """As much of the book as fits in an event."""
    return BookRead(
        at=now,
        request_id=request_id,
        book=truncate_book(book.file),
        takes=book.takes,
        lines=tuple(clip(line, 300) for line in lines[:MAX_LINES]),
    )


def book_exposure(fact: Fact[Book], ticker: str, sector: str) -> tuple[Fact[Book], Exposure | None]:
    """The exposure of the whole book, with both then truncated to fit in an event."""
    if (book := fact.value) is None:
        return fact, None
    whole = measure_exposure(book.positions, ticker, sector)
    exposure = replace(
        whole,
        same_ticker=whole.same_ticker[:MAX_LISTED],
        same_sector=whole.same_sector[:MAX_LISTED],
        expiry_clusters=_shortened_clusters(whole.expiry_clusters),
    )
    fact = truncate_book(fact)
    overlaps = f"overlaps and clusters are cut at {MAX_LISTED}" if exposure != whole else None
    return replace(fact, note=_joined(fact.note, overlaps)), exposure


def _shortened_clusters(clusters: Sequence[ExpiryCluster]) -> tuple[ExpiryCluster, ...]:
    return tuple(replace(each, tickers=each.tickers[:MAX_LISTED]) for each in clusters[:MAX_LISTED])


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
