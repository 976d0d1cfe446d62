"""The filters that a signal must pass. Each returns its reason to reject, or None."""

from datetime import datetime
from typing import NamedTuple

from shared.config.rules import GateRules
from shared.events.alerts import PRE_QUALIFIED, Signal
from shared.events.regime import Regime
from shared.formats.numbers import show_number, show_price
from shared.trading.hours import is_closed_for
from shared.trading.regime import defcon_block, is_counter_bias


class Day(NamedTuple):
    """What a signal is judged against."""

    now: datetime
    regime: Regime
    admitted: set[str]  # The dedup key of each of today's admissions.
    used_ids: set[str]  # Known to have been admitted, on any day.
    is_halted: bool = False


def dedup_key(signal: Signal) -> str:
    key = f"{signal.ticker}_{signal.direction}"
    return f"{key}_{signal.timeframe}" if signal.alert_type == "ict" and signal.timeframe else key


def score(signal: Signal, day: Day, rules: GateRules) -> str | None:
    if signal.alert_type in PRE_QUALIFIED:
        return None
    if signal.alert_type == "ict":
        if signal.confidence is not None and signal.confidence >= rules.min_confidence:
            return None
        given = "missing, so" if signal.confidence is None else show_price(signal.confidence)
        return f"Confidence {given} below threshold {show_price(rules.min_confidence)}"
    if signal.score is None and signal.alert_type == "custom":
        return None
    if signal.score is not None and signal.score >= rules.min_score:
        return None
    given = "missing, so" if signal.score is None else show_number(signal.score)
    return f"Score {given} below threshold {show_number(rules.min_score)}"


def age(signal: Signal, day: Day, rules: GateRules) -> str | None:
    minutes = (day.now - signal.fired_at).total_seconds() / 60
    if minutes > rules.max_age_minutes:
        return f"Signal age {minutes:.0f}m exceeds {show_number(rules.max_age_minutes)}m limit"
    return None


def market_hours(signal: Signal, day: Day, rules: GateRules) -> str | None:
    if rules.market_hours_only and is_closed_for(signal.asset, day.now):
        return "Market closed, and market_hours_only is set"
    return None


def duplicate(signal: Signal, day: Day, rules: GateRules) -> str | None:
    if (key := dedup_key(signal)) in day.admitted:
        return f"Duplicate {key} already processed today"
    return None


def daily_cap(signal: Signal, day: Day, rules: GateRules) -> str | None:
    if len(day.admitted) >= rules.daily_cap:
        return f"Daily cap reached ({len(day.admitted)}/{rules.daily_cap})"
    return None


def defcon(signal: Signal, day: Day, rules: GateRules) -> str | None:
    return defcon_block(signal, day.regime)


def bias_alignment(signal: Signal, day: Day, rules: GateRules) -> str | None:
    if signal.alert_type in PRE_QUALIFIED or not is_counter_bias(signal, day.regime.bias):
        return None
    strength = signal.score
    if signal.alert_type == "ict" and signal.confidence is not None:
        strength = round(signal.confidence * 100, 6)  # 0.57 * 100 is not quite 57.
    if strength is not None and strength >= rules.counter_bias_score:
        return None
    return (
        f"Counter-bias {signal.direction} in {day.regime.bias} requires score "
        f"≥{show_number(rules.counter_bias_score)}, "
        f"got {'no score' if strength is None else show_number(strength)}"
    )


# In order: the first to fail rejects, and its name is the log's `filter_reached`.
FILTERS = (score, age, market_hours, duplicate, daily_cap, defcon, bias_alignment)
