"""The filters that a signal must pass. Each returns its reason to reject, or None."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from services.gatekeeper.admissions import Admissions, dedup_key
from shared.config.rules import StrategyRules
from shared.events.alerts import Signal
from shared.events.regime import Regime
from shared.formats.numbers import show_number, show_price
from shared.trading.cfds import cash_index, is_cfd
from shared.trading.futures import root_of
from shared.trading.hours import NEW_YORK, is_closed_for
from shared.trading.levels import side_of
from shared.trading.regime import defcon_block, is_counter_bias
from shared.trading.strategies import Strategy, runs_on
from shared.trading.tickers import normalize_ticker


class Day(NamedTuple):
    """What a signal is judged against."""

    now: datetime
    regime: Regime
    admitted: Admissions
    used_ids: set[str]  # Known to have been admitted, on any day.
    is_halted: bool = False


Filter = Callable[[Signal, Day, Strategy], str | None]


def timeframes(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    if runs_on(strategy.own, signal.timeframe):
        return None
    given = f"is on {signal.timeframe}" if signal.timeframe else "has no timeframe"
    return f"{strategy.name} runs on {', '.join(strategy.own.timeframes)}, and the alert {given}"


def tickers(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    """A future is also listed by its root, and an index CFD by its index."""
    if not strategy.own.tickers:
        return None
    root = root_of(signal.ticker) if signal.asset == "future" else None
    index = cash_index(signal.ticker) if is_cfd(signal) else None
    if _listed_tickers(strategy.own).isdisjoint((signal.ticker, root, index)):
        return f"{signal.ticker} is not among the tickers of {strategy.name}"
    return None


@lru_cache(maxsize=256)
def _listed_tickers(entry: StrategyRules) -> frozenset[str]:
    return frozenset(map(normalize_ticker, entry.tickers))


def sides(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    if strategy.own.sides and (side := side_of(signal.direction)) not in strategy.own.sides:
        return f"{strategy.name} takes no {side}s"
    return None


def hours(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    if not (windows := strategy.own.hours):
        return None
    fired = f"{(signal.whale or signal).fired_at.astimezone(NEW_YORK):%H:%M}"
    if any(_is_within(fired, window) for window in windows):
        return None
    return f"Fired at {fired} ET, outside the hours of {strategy.name} ({', '.join(windows)})"


def _is_within(time: str, window: str) -> bool:
    """The last minute is included, as a bar that closes then fires a moment later."""
    start, end = (each.strip().zfill(5) for each in window.split("-"))
    return start <= time <= end if start <= end else not end < time < start


def score(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    """A strategy's own minimum always applies, and the desk's unless it is pre-qualified."""
    own, desk = strategy.own, strategy.gates
    for measure, value, own_minimum, minimum, show in (
        ("score", signal.score, own.min_score, desk.min_score, show_number),
        ("confidence", signal.confidence, own.min_confidence, desk.min_confidence, show_price),
    ):
        if own_minimum is None and (own.pre_qualified or measure != (own.scored_by or "score")):
            continue
        is_needed = bool(own_minimum) if own.needs_score is None else own.needs_score
        if is_needed if value is None else value < minimum:
            given = "missing, so" if value is None else show(value)
            return f"{measure.capitalize()} {given} below threshold {show(minimum)}"
    return None


def age(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    minutes = (day.now - signal.fired_at).total_seconds() / 60
    if minutes > (limit := strategy.gates.max_age_minutes):
        return f"Signal age {minutes:.0f}m exceeds {show_number(limit)}m limit"
    return None


def market_hours(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    if strategy.gates.market_hours_only and is_closed_for(signal.asset, day.now):
        return "Market closed, and market_hours_only is set"
    return None


def duplicate(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    if (key := dedup_key(signal, strategy)) in day.admitted.keys:
        return f"Duplicate {key} already processed today"
    return None


def daily_cap(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    if day.admitted.total >= strategy.gates.daily_cap:
        return f"Daily cap reached ({day.admitted.total}/{strategy.gates.daily_cap})"
    return None


def strategy_cap(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    count, cap = day.admitted.by_strategy[strategy.name], strategy.own.daily_cap
    if cap is not None and count >= cap:
        return f"Daily cap of {strategy.name} reached ({count}/{cap})"
    return None


def defcon(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    return defcon_block(signal, day.regime)


def bias_alignment(signal: Signal, day: Day, strategy: Strategy) -> str | None:
    if strategy.own.against_bias or not is_counter_bias(signal, day.regime.bias):
        return None
    strength, needed = signal.score, strategy.gates.counter_bias_score
    if strategy.own.scored_by == "confidence" and signal.confidence is not None:
        strength = round(signal.confidence * 100, 6)  # 0.57 * 100 is not quite 57.
    if strength is not None and strength >= needed:
        return None
    return (
        f"Counter-bias {signal.direction} in {day.regime.bias} requires score "
        f"≥{show_number(needed)}, got {'no score' if strength is None else show_number(strength)}"
    )


# In order: the first to fail rejects, and its name is the log's `filter_reached`.
# These come before a whale prompt, so that no screenshot is asked for in vain.
SCOPE_FILTERS: tuple[Filter, ...] = (timeframes, tickers, sides, hours)
FILTERS: tuple[Filter, ...] = (
    *SCOPE_FILTERS,
    score,
    age,
    market_hours,
    duplicate,
    daily_cap,
    strategy_cap,
    defcon,
    bias_alignment,
)
