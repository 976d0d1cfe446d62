"""The inputs of one recommendation, and the values derived from them, such as the latest price."""

from datetime import date, datetime, timedelta
from operator import attrgetter
from typing import Any, TypeVar

from msgspec import Struct

from shared.config.rules import RiskRules, StrategyRules
from shared.events.alerts import Signal
from shared.events.contexts import Catalyst, Context, Fact
from shared.facts import relevant_facts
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

EARNINGS_DATES = "earnings dates"
OLD_ALERT = timedelta(minutes=30)
_QUOTE_LAG = timedelta(minutes=2)  # A quote is stamped with its bar, so it may trail the alert.
_DATE = attrgetter("date")


class Mark(Struct, frozen=True):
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


class Evaluation:
    """One signal, its context and the trader's risk limits, at one moment.

    What several rules read is worked out once, here. Nothing changes it afterwards.
    """

    def __init__(
        self,
        signal: Signal,
        context: Context,
        limits: RiskRules,
        now: datetime,
        revision: int,
        strategy: StrategyRules,
    ) -> None:
        self.signal, self.context, self.limits = signal, context, limits
        self.now, self.revision, self.strategy = now, revision, strategy
        self.today = new_york_date(now)
        self.sign, self.side = sign_of(signal), side_of(signal.direction)
        self.is_reversion = signal.style == "reversion"
        self.follows_equities = follows_equities(signal)

        # False for an idea that the trader brought, with nothing but a ticker and a side.
        self.has_alert = signal.override is None or signal.override.of is not None
        # Whether the trader has reopened an old alert, with a review or an objection.
        is_requested = signal.override is not None or revision > 1
        self.is_reopened = is_requested and self.has_alert and now - signal.fired_at > OLD_ALERT

        self.hold = hold_of(signal)
        self.hold_sessions = hold_sessions(signal.asset, self.hold)
        self.hold_ends = hold_ends(signal.asset, now, self.hold)  # For a trade entered now.
        self.last_day = new_york_date(self.hold_ends)
        self.is_day_trade = self._is_day_trade()

        self.timeframe = bars_timeframe(signal)
        self.chart = usable(context.chart) if context.chart else None
        self.is_chart_stale = context.chart is not None and context.chart.status == "stale"
        technicals = usable(context.technicals)
        atr = technicals.atr_14 if technicals else None
        self.daily_atr = atr if atr and atr > 0 else None
        # That of the signal's timeframe, estimated from the daily one if need be.
        self.atr = self._own_atr() or atr_for(signal, self.daily_atr, DAILY)
        # The moving averages that are known, by their length in days.
        levels = averages_by_days(technicals) if technicals else {}
        self.averages = {days: self.rounded(level) for days, level in levels.items() if level}
        self.quote = self._quote()
        self.latest = self._latest()
        self.next_earnings = self._next_earnings()
        self.facts = self._facts()  # Those that matter for this signal, by name.

    @property
    def is_company(self) -> bool:
        """Whether it reports earnings. A stock that is not known to be a fund is taken to."""
        sector = usable(self.context.sector) or ""
        is_fund = self.signal.ticker in FUND_SECTORS or sector.endswith((" ETF", " fund"))
        is_fund |= is_the_market(self.signal) or not self.follows_equities
        return self.signal.asset == "stock" and not is_fund

    @property
    def trades_against_bias(self) -> bool:
        """Whether the trader said so. A built-in type only skips the gate."""
        return bool(self.signal.declared and self.strategy.against_bias)

    def _is_day_trade(self) -> bool:
        """Whether the hold ends within a session that is open now."""
        if self.hold_sessions > 1:
            return False
        session = next(sessions_from(self.signal.asset, self.now))
        is_open = session.opens <= self.now and not self.signal.foreign_venue
        return is_open and self.hold_ends <= session.closes

    def _own_atr(self) -> float | None:
        atr = usable(self.context.atr) if self.context.atr else None
        return atr.value if atr and atr.timeframe != DAILY and atr.value > 0 else None

    @property
    def atr_text(self) -> str:
        """The ATR as a phrase. The caller must have checked that there is one."""
        timeframe, shown = self.timeframe, show_atr(self.atr or 0)
        name = f"{show_timeframe(timeframe)} ATR of {shown}"
        if self._own_atr():
            at = self.context.atr.at if self.context.atr and self.is_chart_stale else None
            is_old = at is not None and new_york_date(at) < self.today
            return f"the {'stale ' if is_old else ''}{name}"
        stale = "stale " if self.context.technicals.status == "stale" else ""
        if timeframe == DAILY:
            return f"the {stale}{name}"
        return f"the {name}, estimated from {stale}daily bars"

    def _quote(self) -> Mark | None:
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

    def _latest(self) -> Mark | None:
        """The newer of the quote and the alert's own price."""
        quote, quoted_at, price = self.quote, self.context.quote.at, self.signal.price
        if price is None:
            return quote
        if quote and quote.current and quoted_at and quoted_at >= self.signal.fired_at - _QUOTE_LAG:
            return quote
        if self.is_reopened:
            return Mark(price, "alert's price", current=False, dated=self.signal.fired_at)
        return Mark(price, "alert's price", current=True)

    def _next_earnings(self) -> Catalyst | None:
        """The next report, however far off it is."""
        known = (self.context.next_earnings, *(usable(self.context.ticker_events) or ()))
        reports = [
            each for each in known if each and each.type == "earnings" and each.date >= self.today
        ]
        return min(reports, key=_DATE) if reports else None

    def _facts(self) -> dict[str, Fact[Any]]:
        context = self.context
        facts = {each.name: fact for each, fact in relevant_facts(context, self.signal)}
        if self.signal.asset == "stock":
            facts[EARNINGS_DATES] = context.ticker_events
        facts["macro calendar"], facts["positions"] = context.macro_events, context.book
        if self.follows_equities:
            facts["circuit breakers"] = context.breakers
        return facts

    @property
    def is_earnings_estimated(self) -> bool:
        return (report := self.next_earnings) is not None and "estimated" in report.event

    def earnings_day(self, on: date) -> str:
        """The day of the next report, marked if it is estimated or stale."""
        stale = stale_label(self.context.ticker_events.status == "stale")
        return show_day(on) + (" (estimated)" if self.is_earnings_estimated else stale)

    def coming(self, calendar: Fact[tuple[Catalyst, ...]]) -> list[Catalyst]:
        """Its events from today on, the soonest first."""
        if not (events := usable(calendar)):
            return []
        return sorted([event for event in events if event.date >= self.today], key=_DATE)

    def places(self, price: float) -> int:
        return quoted_places(self.signal.asset, price)

    def rounded(self, price: float) -> float:
        return round(price, quoted_places(self.signal.asset, price))


def usable(fact: Fact[T]) -> T | None:
    """A fact's value, if it may be cited."""
    return None if fact.status == "unavailable" else fact.value


def stale_label(stale: bool) -> str:
    return " (stale)" if stale else ""
