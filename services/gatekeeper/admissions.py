"""One day's admissions, as the duplicate gate and the daily caps count them."""

from collections import Counter
from dataclasses import dataclass, field

from shared.config.strategies import BUILT_IN
from shared.events.alerts import Signal
from shared.trading.strategies import Strategy


def dedup_key(signal: Signal, strategy: Strategy) -> str:
    """The built-in types share a key, and each of the trader's strategies has its own."""
    key = f"{signal.ticker}_{signal.direction}"
    if signal.is_sample:
        return f"{key} ({signal.strategy})"
    if strategy.own.duplicates_by_timeframe and signal.timeframe:
        key += f"_{signal.timeframe}"
    return key if strategy.name in BUILT_IN else f"{key} ({strategy.name})"


@dataclass
class Admissions:
    """Changed in place: a copy for each admission would make a long day quadratic."""

    total: int = 0
    keys: set[str] = field(default_factory=set)
    by_strategy: Counter[str] = field(default_factory=Counter)

    def add(self, signal: Signal, strategy: Strategy) -> None:
        if signal.override:
            return
        self.keys.add(dedup_key(signal, strategy))
        if not signal.is_sample:
            self.total += 1
            self.by_strategy[strategy.name] += 1

    def copy(self) -> "Admissions":
        return Admissions(self.total, set(self.keys), self.by_strategy.copy())
