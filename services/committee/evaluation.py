"""The inputs of one recommendation, and the values derived from them, such as the latest price."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import NamedTuple, TypeVar

from shared.config.rules import RiskRules, StrategyRules
from shared.events.alerts import Signal
from shared.events.charts import Chart
from shared.events.contexts import Catalyst, Context, Fact
from shared.facts.technicals import averages_by_days
from shared.formats.numbers import show_atr, show_price
from shared.formats.times import show_day, show_time
from shared.market.sectors import FUND_SECTORS
from shared.trading.holding import bars_timeframe, hold_ends, hold_of, hold_sessions
from shared.trading.hours import new_york_date, sessions_from
from shared.trading.levels import atr_for, quoted_places, side_of, sign_of
from shared.trading.regime import follows_equities, is_the_market
from shared.trading.timeframes import DAILY, show_timeframe

T = TypeVar("T")

OLD_ALERT = timedelta(minutes=30)
_QUOTE_LAG = timedelta(minutes=2)  # A quote is stamped with its bar, so it may trail the alert.


class Mark(NamedTuple):
    """A price and its description, which includes its time if it is old."""

    price: float
    name: str
    current: bool
    dated: datetime | None = None  # Given unless the price is today's.

    @property
    def text(self) -> str:
        time = f" ({show_time(self.dated)})" if self.dated else ""
        return f"the {self.name} of {show_price(self.price)}{time}"

    @property
    def origin(self) -> str:
        return f"{self.name}, {show_time(self.dated)}" if self.dated else self.name


@dataclass(frozen=True)
class Evaluation:
    """One signal, its context and the trader's risk limits, at one moment."""

    signal: Signal
    context: Context
    limits: RiskRules
    now: datetime
    revision: int
    strategy: StrategyRules

    @property
    def today(self) -> date:
        return new_york_date(self.now)

    @property
    def sign(self) -> int:
        return sign_of(self.signal)

    @property
    def side(self) -> str:
        return side_of(self.signal.direction)

    @property
    def has_alert(self) -> bool:
        """False for an idea that the trader brought, with nothing but a ticker and a side."""
        return self.signal.override is None or self.signal.override.of is not None

    @property
    def is_reopened(self) -> bool:
        """Whether the trader has reopened an old alert, with a review or an objection."""
        is_requested = self.signal.override is not None or self.revision > 1
        return is_requested and self.has_alert and self.now - self.signal.fired_at > OLD_ALERT

    @property
    def follows_equities(self) -> bool:
        """Whether the stock market's bias, VIX, DEFCON and breakers apply to this ticker."""
        return follows_equities(self.signal)

    @property
    def is_company(self) -> bool:
        """Whether it reports earnings. A stock that is not known to be a fund is taken to."""
        sector = usable(self.context.sector) or ""
        is_fund = self.signal.ticker in FUND_SECTORS or sector.endswith((" ETF", " fund"))
        is_fund |= is_the_market(self.signal) or not self.follows_equities
        return self.signal.asset == "stock" and not is_fund

    @property
    def is_reversion(self) -> bool:
        return self.signal.style == "reversion"

    @property
    def trades_against_bias(self) -> bool:
        """Whether the trader said so. A built-in type only skips the gate."""
        return bool(self.signal.declared and self.strategy.against_bias)

    @property
    def hold(self) -> str:
        return hold_of(self.signal)

    @property
    def hold_sessions(self) -> float:
        return hold_sessions(self.signal.asset, self.hold)

    @cached_property
    def hold_ends(self) -> datetime:
        """For a trade that is entered now."""
        return hold_ends(self.signal.asset, self.now, self.hold)

    @property
    def last_day(self) -> date:
        return new_york_date(self.hold_ends)

    @property
    def is_day_trade(self) -> bool:
        """Whether the hold ends within a session that is open now."""
        session = next(sessions_from(self.signal.asset, self.now))
        is_open = session.opens <= self.now and not self.signal.foreign_venue
        return is_open and self.hold_ends <= session.closes

    @property
    def chart(self) -> Chart | None:
        return usable(self.context.chart) if self.context.chart else None

    @property
    def is_chart_stale(self) -> bool:
        return self.context.chart is not None and self.context.chart.status == "stale"

    @property
    def atr(self) -> float | None:
        """That of the signal's timeframe, estimated from the daily one if need be."""
        if own := self._own_atr:
            return own
        return atr_for(self.signal, self.daily_atr, DAILY)

    @property
    def _own_atr(self) -> float | None:
        atr = usable(self.context.atr) if self.context.atr else None
        return atr.value if atr and atr.timeframe != DAILY and atr.value > 0 else None

    @property
    def daily_atr(self) -> float | None:
        technicals = usable(self.context.technicals)
        atr = technicals.atr_14 if technicals else None
        return atr if atr and atr > 0 else None

    @property
    def averages(self) -> dict[int, float]:
        """The moving averages that are known, by their length in days."""
        if (technicals := usable(self.context.technicals)) is None:
            return {}
        levels = averages_by_days(technicals)
        return {days: self.rounded(level) for days, level in levels.items() if level}

    @property
    def atr_text(self) -> str:
        """The ATR as a phrase. The caller must have checked that there is one."""
        timeframe, shown = bars_timeframe(self.signal), show_atr(self.atr or 0)
        name = f"{show_timeframe(timeframe)} ATR of {shown}"
        if self._own_atr:
            at = self.context.atr.at if self.context.atr and self.is_chart_stale else None
            is_old = at is not None and new_york_date(at) < self.today
            return f"the {'stale ' if is_old else ''}{name}"
        stale = "stale " if self.context.technicals.status == "stale" else ""
        if timeframe == DAILY:
            return f"the {stale}{name}"
        return f"the {name}, estimated from {stale}daily bars"

    @property
    def quote(self) -> Mark | None:
        """The market data's last price: its quote, or else its last daily close."""
        fact, bars = self.context.quote, self.context.technicals
        if (price := usable(fact)) and price > 0:
            price = self.rounded(price)
            if fact.status == "stale":
                return Mark(price, "stale quote", current=False, dated=fact.at)
            if fact.at and new_york_date(fact.at) == self.today:
                return Mark(price, "quote", current=True)
            return Mark(price, "last quote", current=True, dated=fact.at)
        if (technicals := usable(bars)) and technicals.close > 0:
            price = self.rounded(technicals.close)
            return Mark(price, "last daily close", current=False, dated=bars.at)
        return None

    @property
    def latest(self) -> Mark | None:
        """The newer of the quote and the alert's own price."""
        quote, quoted_at, price = self.quote, self.context.quote.at, self.signal.price
        if price is None:
            return quote
        if quote and quote.current and quoted_at and quoted_at >= self.signal.fired_at - _QUOTE_LAG:
            return quote
        if self.is_reopened:
            return Mark(price, "alert's price", current=False, dated=self.signal.fired_at)
        return Mark(price, "alert's price", current=True)

    @property
    def next_earnings(self) -> Catalyst | None:
        """The next report, however far off it is."""
        known = filter(None, (self.context.next_earnings, *self.coming(self.context.ticker_events)))
        reports = [each for each in known if each.type == "earnings" and each.date >= self.today]
        return min(reports, key=lambda each: each.date, default=None)

    @property
    def is_earnings_estimated(self) -> bool:
        return (report := self.next_earnings) is not None and "estimated" in report.event

    def earnings_day(self, on: date) -> str:
        """The day of the next report, marked if it is estimated or stale."""
        stale = stale_label(self.context.ticker_events.status == "stale")
        return show_day(on) + (" (estimated)" if self.is_earnings_estimated else stale)

    def coming(self, calendar: Fact[tuple[Catalyst, ...]]) -> list[Catalyst]:
        """Its events from today on, the soonest first."""
        events = [event for event in usable(calendar) or () if event.date >= self.today]
        return sorted(events, key=lambda event: event.date)

    def places(self, price: float) -> int:
        return quoted_places(self.signal.asset, price)

    def rounded(self, price: float) -> float:
        return round(price, self.places(price))


def usable(fact: Fact[T]) -> T | None:
    """A fact's value, if it may be cited."""
    return None if fact.status == "unavailable" else fact.value


def stale_label(stale: bool) -> str:
    return " (stale)" if stale else ""
