"""The stop and targets for an entry: the alert's own where they make sense, else from ATR."""

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

from shared.events.alerts import Asset, Signal
from shared.events.base import Direction
from shared.events.recommendations import LevelSource
from shared.formats.numbers import show_price
from shared.trading.futures import future_of
from shared.trading.holding import bars_timeframe, hold_sessions
from shared.trading.timeframes import split_timeframe

STOP_ATRS = 1.5
TARGET_ATRS = (3, 4.5)
TARGET_RISKS = (2, 3)
MAX_TARGETS = 3

_FINEST_STEP = 1e-9  # A fraction of the price. Anything finer is lost when it is displayed.


def side_of(direction: Direction) -> str:
    return "long" if direction == "BULLISH" else "short"


def sign_of(signal: Signal) -> int:
    """Return 1 for a long and -1 for a short."""
    return 1 if signal.direction == "BULLISH" else -1


def quoted_places(asset: Asset, price: float) -> int:
    """The decimals that such a price is quoted in: cents, pips, or four significant digits."""
    if price >= 50 or (asset == "stock" and price >= 1):
        return 2
    return max(4 if asset == "forex" else 2, 3 - Decimal(str(price)).adjusted())


def show_quoted(price: float, asset: Asset) -> str:
    """A price, rounded to the decimals that the asset is quoted in."""
    return show_price(round(price, quoted_places(asset, price)))


def atr_for(signal: Signal, atr: float | None, timeframe: str) -> float | None:
    """The ATR for the signal's levels, given that of bars of `timeframe`.

    If that is not the signal's own, it is scaled by the square root of trading time. A stop set
    from the daily ATR could not be reached in the hold of a 5-minute alert.
    """
    if not atr or atr <= 0:
        return None
    own = sessions_a_bar(signal.asset, bars_timeframe(signal))
    return atr * math.sqrt(own / sessions_a_bar(signal.asset, timeframe))


@lru_cache(maxsize=256)
def sessions_a_bar(asset: Asset, timeframe: str) -> float:
    count, unit = split_timeframe(timeframe)
    if unit == "mo":
        return count * hold_sessions(asset, "52w") / 12
    if unit == "s":
        return count * hold_sessions(asset, "1m") / 60
    sessions = hold_sessions(asset, timeframe)
    return sessions if unit in ("d", "w") else min(sessions, 1)


def stop_for(signal: Signal, entry: float, atr: float | None) -> tuple[float | None, LevelSource]:
    if signal.stop and sign_of(signal) * (entry - signal.stop) > 0:
        return signal.stop, "alert"
    found = _offset_levels(signal, entry, atr or 0, [-STOP_ATRS])
    return (found[0] if found else None), "atr"


def targets_for(
    signal: Signal, entry: float, stop: float, atr: float | None
) -> tuple[tuple[float, ...], LevelSource]:
    if given := valid_targets(signal, entry):
        nearest_first = sorted(given, reverse=signal.direction == "BEARISH")
        return tuple(nearest_first[:MAX_TARGETS]), "alert"
    if found := _offset_levels(signal, entry, atr or 0, TARGET_ATRS):
        return found, "atr"
    return _offset_levels(signal, entry, abs(entry - stop), TARGET_RISKS), "risk_multiple"


def valid_targets(signal: Signal, entry: float) -> list[float]:
    """The alert's targets that lie in the trade's favour, as it ordered them."""
    targets, sign = dict.fromkeys(signal.targets), sign_of(signal)
    return [target for target in targets if sign * (target - entry) > 0]


def _offset_levels(
    signal: Signal, entry: float, unit: float, multiples: Sequence[float]
) -> tuple[float, ...]:
    """Return the positive levels that are these multiples of `unit` from the entry."""
    if unit < entry * _FINEST_STEP or unit == 0:
        return ()
    tick, sign = _tick(signal, entry, unit), sign_of(signal)
    levels, last = [], Decimal(str(entry)) / tick
    for multiple in multiples:
        if not math.isfinite(level := entry + sign * multiple * unit):
            break
        # Rounding must not bring a level back to the entry, or to the one before it.
        ticks = round(Decimal(level) / tick)
        if sign * multiple > 0:
            ticks = max(ticks, math.floor(last) + 1)
        else:
            ticks = min(ticks, math.ceil(last) - 1)
        levels.append(float((last := Decimal(ticks)) * tick))
    return tuple(level for level in levels if 0 < level < math.inf)


def _tick(signal: Signal, entry: float, unit: float) -> Decimal:
    """The step in which orders are priced. Where it is not known, it is at most half of `unit`."""
    if future := future_of(signal):
        return Decimal(str(future.tick))
    places = quoted_places(signal.asset, entry)
    if signal.asset != "stock" or entry < 1:
        places = max(places, math.ceil(math.log10(2) - math.log10(unit)))
    return Decimal(10) ** -places
