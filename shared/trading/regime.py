"""Checks a trade's side against the market bias and DEFCON."""

from shared.events.alerts import Signal
from shared.events.base import Direction
from shared.events.regime import Bias, Regime


def favoured_side(bias: Bias) -> Direction | None:
    """The side that a bias leans to; None when it is neutral."""
    if bias == "NEUTRAL":
        return None
    return "BULLISH" if bias.startswith("TORO") else "BEARISH"


def is_counter_bias(signal: Signal, bias: Bias) -> bool:
    return _regime_applies(signal) and favoured_side(bias) not in (None, signal.direction)


def defcon_block(signal: Signal, regime: Regime) -> str | None:
    """Why DEFCON forbids this signal's side, if it does."""
    if regime.defcon == "RED" and signal.direction == "BULLISH" and _regime_applies(signal):
        return "DEFCON RED: BULLISH signals blocked"
    if regime.defcon == "ORANGE" and is_counter_bias(signal, regime.bias):
        return f"DEFCON ORANGE + {regime.bias}: blocking non-aligned {signal.direction}"
    return None


def _regime_applies(signal: Signal) -> bool:
    """The regime is the stock market's, and `ict` alerts are often about gold or currencies."""
    return signal.alert_type != "ict" or signal.asset == "stock"
