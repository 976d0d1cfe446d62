"""Finds the stops and targets that price has reached."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from services.monitor.followed import Finding, Followed
from shared.formats.numbers import show_price
from shared.formats.times import show_time
from shared.market.source import Bar
from shared.portfolio.levels import Level
from shared.portfolio.valuation import Mark
from shared.trading.splits import is_like_a_small_split, is_like_a_split

# A level that was reached before this is history, as in an import of old trades.
URGENT_FOR = timedelta(days=4)


def levels_reached(
    trade: Followed,
    quote: Mark | None,
    bars: Sequence[Bar],
    now: datetime,
    no_split_until: datetime | None,
) -> Iterator[Finding]:
    """Earliest first. A bar counts only if it opened after the level was set."""
    for bar, level in _reached(trade, quote, bars):
        is_urgent, named = now - bar.closes_at < URGENT_FOR, show_price(level.price)
        if _is_like_a_split(trade, level, bar, bars):
            # Its own key leaves the level to be reached once the split is recorded.
            key = f"gap:{level.kind}:{level.since.isoformat()}"
            text = (
                f"Price jumped to {show_price(bar.open)}, far past the {level.name} of {named}. "
                "If that was a split, the profit below is wrong: record "
                f"it with `committee journal split {trade.signal.ticker} NEW:OLD --at DATE`."
            )
            headline = f"gapped through its {level.kind}, or has split"
            yield Finding(level.kind, key, headline, text, is_urgent)
            continue
        text = f"Price reached the {level.name} of {named}"
        if bar.opens_at < bar.closes_at:
            what = f"{'low' if level.is_below else 'high'} of {show_price(_extreme(level, bar))}"
            text += f", with a {what} in the bar that ended {show_time(bar.closes_at)}"
        is_split_ruled_out = no_split_until is not None and bar.closes_at <= no_split_until
        if not is_split_ruled_out and _is_like_a_split(
            trade, level, bar, bars, is_like_a_small_split
        ):
            text += ". If the gap was a split, the profit below is wrong: record it with "
            text += f"`committee journal split {trade.signal.ticker} NEW:OLD --at DATE`"
        yield Finding(level.kind, level.key, f"reached its {level.name}", f"{text}.", is_urgent)


def may_have_split(trade: Followed, quote: Mark | None, bars: Sequence[Bar]) -> bool:
    """If so, the price cannot be compared with the trade's strikes."""
    reached = _reached(trade, quote, bars)
    return any(_is_like_a_split(trade, level, bar, bars) for bar, level in reached)


def _reached(trade: Followed, quote: Mark | None, bars: Sequence[Bar]) -> list[tuple[Bar, Level]]:
    """Each level's first and shortest bar, or else the quote, as a bar with no length."""
    quoted = [Bar(quote.at, quote.at, *[quote.price] * 4)] if quote and quote.at else []
    reached = []
    for level in trade.levels:
        if through := _through(level, bars) or _through(level, quoted):
            first = min(through, key=lambda bar: (bar.closes_at, -bar.opens_at.timestamp()))
            reached.append((first, level))
    return sorted(reached, key=lambda each: (each[0].closes_at, each[1]))


def _through(level: Level, bars: Sequence[Bar]) -> list[Bar]:
    since = (bar for bar in bars if bar.opens_at >= level.since)
    return [bar for bar in since if _is_through(level, _extreme(level, bar))]


def _is_like_a_split(
    trade: Followed,
    level: Level,
    bar: Bar,
    bars: Sequence[Bar],
    fits: Callable[[float, float], bool] = is_like_a_split,
) -> bool:
    """Judges the gap to this bar from the last price that was short of the level.

    A source may have adjusted its earlier bars. Then the level is the nearest such price.
    """
    if trade.signal.asset != "stock" or bar.open <= 0 or not _is_through(level, bar.open):
        return False
    earlier = (b for b in bars if b.closes_at <= bar.opens_at and not _is_through(level, b.close))
    last = max(earlier, key=attrgetter("closes_at"), default=None)
    before = last.close if last else level.price
    return before > 0 and fits(before, bar.open)


def _extreme(level: Level, bar: Bar) -> float:
    return bar.low if level.is_below else bar.high


def _is_through(level: Level, price: float) -> bool:
    return price <= level.price if level.is_below else price >= level.price
