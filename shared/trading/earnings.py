"""The move at an earnings release: from the last close before it to the first one after it."""

from collections.abc import Sequence
from datetime import datetime

from shared.events.earnings_studies import Move, Timing
from shared.formats.numbers import show_price
from shared.formats.times import show_date
from shared.market.bars import day_of
from shared.market.source import Bar
from shared.trading.hours import last_close, new_york_date, next_close, session
from shared.trading.splits import is_like_a_split


def timing_of(accepted_at: datetime) -> Timing:
    today = session(new_york_date(accepted_at))
    if today is None:
        return "closed_day"
    if accepted_at < today.opens:
        return "before_open"
    return "during_day" if accepted_at < today.closes else "after_close"


def first_close_after(accepted_at: datetime) -> datetime:
    """When the move is known. A release at the bell itself is too late for that day's close."""
    return next_close(accepted_at)


def move_of(
    accepted_at: datetime, bars: Sequence[Bar], source: str, *, knows_splits: bool = False
) -> Move | str:
    """The move, or why there is none. The calendar picks the two days: no other bar stands in."""
    known_at = first_close_after(accepted_at)
    from_day, to_day = new_york_date(last_close(accepted_at)), new_york_date(known_at)
    by_day = {day_of("stock", bar): bar for bar in bars if bar.open > 0 and bar.close > 0}
    if missing := [show_date(day) for day in (from_day, to_day) if day not in by_day]:
        return f"there is no close for {' or '.join(missing)} in {source}"
    before, after = by_day[from_day], by_day[to_day]
    if not knows_splits and is_like_a_split(before.close, after.open):
        return (
            f"price leaps from {show_price(before.close)} to {show_price(after.open)} on "
            f"{show_date(to_day)}, as in a split, which {source} cannot rule out"
        )
    return Move(
        timing=timing_of(accepted_at),
        from_day=from_day,
        from_close=before.close,
        to_day=to_day,
        to_close=after.close,
        pct=round((after.close / before.close - 1) * 100, 2),
        known_at=known_at,
        source=source,
    )
