"""Finds the stops and targets that price has reached."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from services.monitor.followed import Finding, Followed
from shared.formats.numbers import show_price
from shared.formats.times import show_time
from shared.market.source import Bar
from shared.portfolio.levels import Level
from shared.portfolio.valuation import Mark

# A level that was reached before this is history, as in an import of old trades.
URGENT_FOR = timedelta(days=4)


def levels_reached(
    trade: Followed, quote: Mark | None, bars: Sequence[Bar], now: datetime
) -> Iterator[Finding]:
    """Earliest first. A bar counts only if it opened after the level was set."""
    reached = [(when, level) for level in trade.levels if (when := _reached(level, quote, bars))]
    for (at, evidence), level in sorted(reached):
        yield Finding(
            level.kind,
            level.key,
            f"reached its {level.name}",
            f"Price reached the {level.name} of {show_price(level.price)}{evidence}.",
            is_urgent=now - at < URGENT_FOR,
        )


def _reached(level: Level, quote: Mark | None, bars: Sequence[Bar]) -> tuple[datetime, str] | None:
    def is_through(price: float) -> bool:
        return price <= level.price if level.is_below else price >= level.price

    extreme = attrgetter("low" if level.is_below else "high")
    through = [bar for bar in bars if bar.opens_at >= level.since and is_through(extreme(bar))]
    if bar := min(
        through, key=lambda each: (each.closes_at, -each.opens_at.timestamp()), default=None
    ):
        what = f"{'low' if level.is_below else 'high'} of {show_price(extreme(bar))}"
        return bar.closes_at, f", with a {what} in the bar that ended {show_time(bar.closes_at)}"
    if quote and quote.at and quote.at >= level.since and is_through(quote.price):
        return quote.at, ""
    return None
