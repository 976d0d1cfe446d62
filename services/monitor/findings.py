"""The monitor's rules about time, gain, short legs, earnings and the regime."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta

from services.monitor.followed import Finding, Followed, Profit
from shared.config.rules import MonitorRules
from shared.events.book import Holding
from shared.events.contexts import Catalyst
from shared.events.options import Contract
from shared.events.regime import Regime
from shared.formats.numbers import show_number, show_price
from shared.formats.text import counted
from shared.formats.times import show_date, show_time
from shared.portfolio.symbols import show_symbol
from shared.portfolio.valuation import Mark
from shared.trading.holding import hold_ends, hold_of, show_hold
from shared.trading.hours import new_york_date, session
from shared.trading.regime import follows_equities, is_counter_bias

_SEVERITY = ("GREEN", "YELLOW", "ORANGE", "RED")


def time_up(trade: Followed, now: datetime) -> Iterator[Finding]:
    if trade.made and trade.opened_at:
        hold = hold_of(trade.signal)
        if (ends := hold_ends(trade.signal.asset, trade.opened_at, hold)) <= now:
            text = f"The card planned for {show_hold(hold)}, which ended {show_time(ends)}."
            yield Finding("time", "time", "is past its holding time", text)


def gain_reached(trade: Followed, profit: Profit, rules: MonitorRules) -> Iterator[Finding]:
    if rules.gain_pct and profit.share_of_max and 100 * profit.share_of_max >= rules.gain_pct:
        text = f"The open legs have made {profit.share_of_max:.0%} of the most that they can."
        headline = f"has {show_number(rules.gain_pct)}% of its maximum gain"
        last = max((leg.expiry for leg in trade.legs if leg.expiry), default=None)
        yield Finding("gain", f"gain:{last}", headline, text)  # After a roll it applies anew.


def expiry_near(trade: Followed, rules: MonitorRules, now: datetime) -> Iterator[Finding]:
    today = new_york_date(now)
    for expiry in sorted({leg.expiry for leg in trade.legs if leg.expiry}):
        if _is_within(expiry, rules.expiry_days, today):
            legs = [show_symbol(leg.symbol) for leg in trade.legs if leg.expiry == expiry]
            text = f"Expiry is on {show_date(expiry)} for {', '.join(legs)}."
            yield Finding("expiry", f"expiry:{expiry}", f"expires {_when(expiry, today)}", text)


def short_legs_at_risk(
    trade: Followed,
    quote: Mark | None,
    calendar: Sequence[Catalyst],
    rules: MonitorRules,
    now: datetime,
) -> Iterator[Finding]:
    today = new_york_date(now)
    for leg, contract in _options(trade, today):
        if leg.quantity > 0:
            continue
        name = f"short {show_price(contract.strike)} {contract.right}"
        above = quote.price - contract.strike if quote else 0
        by = round(above if contract.right == "call" else -above, 4)
        if by > 0:
            expiry = show_date(contract.expiry)
            text = f"The {name} of {expiry} is {show_price(by)} in the money."
            if trade.signal.asset == "stock":
                text += " It can be assigned at any time."
            key = f"in_the_money:{leg.symbol}"
            yield Finding("in_the_money", key, f"has a {name} in the money", text)
        # Only a call is exercised for a dividend, and at the latest on the day before.
        for on in _coming(calendar, "ex_dividend", rules.event_days, today):
            if contract.right == "call" and today < on <= contract.expiry:
                text = (
                    f"{trade.signal.ticker} goes ex-dividend on {show_date(on)}. If the {name} is "
                    "in the money the evening before, it may be assigned, and you would owe the "
                    "dividend."
                )
                key = f"dividend:{leg.symbol}:{on}"
                yield Finding("dividend", key, f"has a {name} before an ex-dividend date", text)


def earnings_ahead(
    trade: Followed, calendar: Sequence[Catalyst], rules: MonitorRules, now: datetime
) -> Iterator[Finding]:
    today = new_york_date(now)
    last = max((leg.expiry or date.max for leg in trade.legs), default=date.max)
    for on in _coming(calendar, "earnings", rules.event_days, today):
        if on <= last:
            text = f"{trade.signal.ticker} reports on {show_date(on)}. A gap can jump a stop."
            yield Finding("earnings", f"earnings:{on}", f"has earnings {_when(on, today)}", text)


def regime_turned(trade: Followed, regime: Regime) -> Iterator[Finding]:
    """A trade that was opened against the regime is not news until the regime gets worse."""
    signal, was = trade.signal, trade.regime
    if not (was and trade.direction and follows_equities(signal)):
        return
    keys = []
    if is_counter_bias(signal, regime.bias) and not is_counter_bias(signal, was.bias):
        keys.append("bias")
    severity = _SEVERITY.index(regime.defcon)
    if trade.direction == "BULLISH" and severity > max(_SEVERITY.index(was.defcon), 1):
        keys.append(regime.defcon)
    if keys:
        text = (
            f"The regime was {was.bias}, DEFCON {was.defcon} at the entry, and is now "
            f"{regime.bias}, DEFCON {regime.defcon}. The trade is {trade.direction}."
        )
        key = "regime:RED" if "RED" in keys else "regime"
        yield Finding("regime", key, "now has the regime against it", text)


def _options(trade: Followed, today: date) -> Iterator[tuple[Holding, Contract]]:
    for leg in trade.legs:
        if leg.right and leg.strike and leg.expiry and leg.expiry >= today:
            yield leg, Contract(right=leg.right, expiry=leg.expiry, strike=float(leg.strike))


def _coming(calendar: Sequence[Catalyst], kind: str, days: int, today: date) -> list[date]:
    dates = {each.date for each in calendar if each.type == kind}
    return sorted(on for on in dates if _is_within(on, days, today))


def _is_within(on: date, days: int, today: date) -> bool:
    """Counted in trading days, so that Monday's event is announced before the weekend."""
    between = (today + timedelta(days=n + 1) for n in range(min((on - today).days, 2 * days + 7)))
    return bool(days) and today <= on and sum(session(day) is not None for day in between) <= days


def _when(on: date, today: date) -> str:
    days = (on - today).days
    return {0: "today", 1: "tomorrow"}.get(days) or f"in {counted(days, 'day')}"
