"""Checks a trade's side against the market bias and DEFCON."""

from shared.events.alerts import Signal
from shared.events.base import Direction
from shared.events.regime import Bias, Regime
from shared.trading.futures import EQUITY_INDEX_ROOTS, root_of

# Funds and indices that do not rise with the stock market, or that rise when it falls.
NON_EQUITY_TICKERS = frozenset(
    {"VIX", "VXX", "VIXY", "UVXY", "UVIX"}
    | {"SH", "SDS", "SPXS", "SPXU", "PSQ", "QID", "SQQQ", "SOXS", "TZA"}
    | {"TLT", "IEF", "GLD", "SLV", "USO", "UNG", "DXY"}
)


def follows_equities(signal: Signal) -> bool:
    """Whether the stock market's bias, VIX, DEFCON and breakers bear on this ticker."""
    if signal.asset == "future":
        return root_of(signal.ticker) in EQUITY_INDEX_ROOTS
    return signal.asset in ("stock", "index") and signal.ticker not in NON_EQUITY_TICKERS


def favoured_side(bias: Bias) -> Direction | None:
    """The side that a bias leans to; None when it is neutral."""
    if bias == "NEUTRAL":
        return None
    return "BULLISH" if bias.startswith("TORO") else "BEARISH"


def is_counter_bias(signal: Signal, bias: Bias) -> bool:
    return follows_equities(signal) and favoured_side(bias) not in (None, signal.direction)


def defcon_block(signal: Signal, regime: Regime) -> str | None:
    """Why DEFCON forbids this signal's side, if it does."""
    if regime.defcon == "RED" and signal.direction == "BULLISH" and follows_equities(signal):
        return "DEFCON RED: BULLISH signals blocked"
    if regime.defcon == "ORANGE" and is_counter_bias(signal, regime.bias):
        return f"DEFCON ORANGE + {regime.bias}: blocking non-aligned {signal.direction}"
    return None
