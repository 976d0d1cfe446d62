"""The trader's positions, in plain text."""

from collections.abc import Sequence
from datetime import datetime

from shared.events.contexts import Book, Fact, Position, Take
from shared.formats.numbers import show_number, show_price, show_span
from shared.formats.times import show_time


def book_lines(fact: Fact[Book], unshown: Sequence[Take], now: datetime) -> list[str]:
    """Warnings and Takes come before the rows, so that a long book cannot crowd them out."""
    takes = [
        f"Taken, and not in the file yet: {take.ticker} {take.direction}, "
        f"{show_time(take.taken_at)} ({take.signal_id})"
        for take in unshown
    ]
    if fact.value is None:
        return [f"The book is unknown, which is not flat: {fact.note or 'no cause given'}", *takes]
    held = fact.value.positions
    count = {0: "No positions", 1: "1 position"}.get(len(held), f"{len(held)} positions")
    saved = f", saved {show_span(now - fact.at)} ago" if fact.at else ""
    return [
        f"{'STALE: ' if fact.status == 'stale' else ''}{count} in the file{saved}",
        *(f"Warning: {each}" for each in (fact.note, *fact.value.warnings) if each),
        *takes,
        *map(_position, held),
    ]


def _position(held: Position) -> str:
    what = (held.ticker, held.type, held.strike, held.expiration, held.expired and "(expired)")
    parts = (
        " ".join(word for word in what if word),
        f"qty {show_number(held.quantity)}",
        held.avg_cost is not None and f"cost {show_price(held.avg_cost)}",
        held.current_price is not None and f"now {show_price(held.current_price)}",
        held.pnl and f"P/L {held.pnl}",
    )
    return "• " + " · ".join(part for part in parts if part)
