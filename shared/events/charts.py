"""What the chart showed when a signal's context was built."""

import datetime as dt

from shared.events.base import Record, Time


class Swing(Record, frozen=True, kw_only=True):
    """A high or low that the bars on both sides of it did not pass."""

    price: float
    at: Time  # When its bar opened.


class Level(Record, frozen=True, kw_only=True):
    """A price at which swings turned, and that no bar has closed beyond since."""

    price: float  # The furthest of those swings.
    at: Time  # When the bar of the first one opened.
    touches: int = 1  # How many swings turned there.
    bars_ago: int = 0  # Since the last one.


class YearRange(Record, frozen=True, kw_only=True):
    """The highest and lowest prices of the last 52 weeks, from daily bars."""

    high: float
    low: float
    since: dt.date | None = None  # The first bar's date, if there is less than a year of them.


class Gap(Record, frozen=True, kw_only=True):
    """A session's open against the close before it."""

    on: dt.date
    open: float
    previous_close: float

    @property
    def change(self) -> float:
        return self.open / self.previous_close - 1


class Chart(Record, frozen=True, kw_only=True):
    """Measures of closed bars. Each is None or empty if it does not apply or has too few bars."""

    timeframe: str  # Of the bars that were really used, which may not be the alert's.
    close: float
    atr: float | None = None
    rsi: float | None = None  # Wilder's, over 14 bars.
    relative_volume: float | None = None  # The last bar's, as a multiple of that of similar bars.
    volume_bars: int | None = None  # How many bars it was compared with.
    swing_high: Swing | None = None  # The latest.
    swing_low: Swing | None = None
    resistance: tuple[Level, ...] = ()  # Lowest first.
    support: tuple[Level, ...] = ()  # Highest first.
    year_range: YearRange | None = None
    gap: Gap | None = None  # Only that of the current session, or of the last if none is open.
    averages: dict[int, float] = {}  # By their number of bars. Only an intraday chart has them.


class Benchmark(Record, frozen=True, kw_only=True):
    """A fund's price change, as a fraction."""

    ticker: str
    change: float


class Strength(Record, frozen=True, kw_only=True):
    """A stock's price change, as a fraction, beside that of funds between the same two closes."""

    sessions: int
    change: float
    market: Benchmark  # SPY.
    sector: Benchmark | None = None
