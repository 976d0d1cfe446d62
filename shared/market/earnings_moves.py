"""Measure the price move at an earnings release, from any source of bars."""

from collections.abc import Sequence
from datetime import datetime

from shared.events.earnings_studies import Move, Release, Timing
from shared.formats.numbers import show_price
from shared.formats.times import show_date, show_time
from shared.market.bars import day_of
from shared.market.origin import track_origin
from shared.market.source import Bar, Market, NoData
from shared.market.usual_day import had_the_news, small_split
from shared.trading.hours import last_close, new_york_date, next_close, session
from shared.trading.splits import is_like_a_split


async def measure_move(market: Market, release: Release, as_of: datetime) -> Move:
    known_at = next_close(release.accepted_at)
    if as_of < known_at:
        raise NoData(f"the move is not known until the close of {show_time(known_at)}")
    # Unlike `daily_bars`, this does not adjust prices for later splits.
    with track_origin(market.name) as origin:
        window = await market.bars_after(release.ticker, "stock", known_at, known_at)
    return move_of(release.accepted_at, window.before, origin.source, window.may_hide_splits)


def move_of(
    accepted_at: datetime, bars: Sequence[Bar], source: str, may_hide_splits: bool = True
) -> Move:
    """The move between the two closes around a release. Raises NoData if it is in doubt."""
    known_at = next_close(accepted_at)
    from_day, to_day = new_york_date(last_close(accepted_at)), new_york_date(known_at)
    by_day = {day_of("stock", bar): bar for bar in bars if bar.open > 0 and bar.close > 0}
    if missing := [show_date(day) for day in (from_day, to_day) if day not in by_day]:
        raise NoData(f"there is no close for {' or '.join(missing)} in {source}")
    before, after = by_day[from_day], by_day[to_day]
    earlier = [bar for day, bar in by_day.items() if day < from_day]
    if may_hide_splits and (
        is_like_a_split(before.close, after.open)
        or small_split([*earlier, before], after) == "likely"
    ):
        raise NoData(
            f"price leaps from {show_price(before.close)} to {show_price(after.open)} on "
            f"{show_date(to_day)}, as in a split, which {source} cannot rule out"
        )
    timing = _timing(accepted_at)
    if timing in ("after_close", "closed_day") and had_the_news(earlier, before, after):
        raise NoData(
            f"the stock reacted more on {show_date(from_day)} than after the filing, so the "
            "results may have been announced earlier"
        )
    return Move(
        timing=timing,
        from_day=from_day,
        from_close=before.close,
        to_day=to_day,
        to_close=after.close,
        pct=round((after.close / before.close - 1) * 100, 2),
        known_at=known_at,
        source=source,
    )


def _timing(accepted_at: datetime) -> Timing:
    today = session(new_york_date(accepted_at))
    if today is None:
        return "closed_day"
    if accepted_at < today.opens:
        return "before_open"
    return "during_day" if accepted_at < today.closes else "after_close"
