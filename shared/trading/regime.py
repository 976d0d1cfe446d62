"""Checks a trade's side against the market bias and DEFCON."""

from shared.events.alerts import Signal
from shared.events.base import Direction
from shared.events.regime import Bias, Regime
from shared.trading.cfds import cash_index
from shared.trading.futures import EQUITY_INDEX_ROOTS, root_of

# Funds and indices that do not rise with the stock market, or that rise when it falls.
INVERSE_TICKERS = frozenset(
    {"VIX", "VXX", "VIXY", "UVXY", "UVIX"}
    | {"SH", "SDS", "SPXS", "SPXU", "PSQ", "QID", "SQQQ", "SOXS", "TZA"}
    | {"DOG", "DXD", "SDOW", "RWM", "TWM", "SRTY", "SPDN", "SARK", "TECS", "FAZ", "LABD"}
)
CRYPTO_FUNDS = frozenset({"IBIT", "FBTC", "GBTC", "BITO", "ETHA"})
NON_EQUITY_TICKERS = (
    INVERSE_TICKERS
    | CRYPTO_FUNDS
    | {"TLT", "IEF", "SHY", "LQD", "HYG", "GLD", "IAU", "SLV", "USO", "UNG", "DXY"}
)
_BROAD_FUNDS = frozenset(
    {"SPY", "VOO", "IVV", "RSP", "VTI", "SSO", "SPXL", "UPRO"}
    | {"QQQ", "QQQM", "QLD", "TQQQ", "DIA", "IWM"}
)
_BROAD_INDICES = frozenset({"SPX", "XSP", "OEX", "NDX", "IXIC", "DJI", "DJX", "RUT"})


def follows_equities(signal: Signal) -> bool:
    """Whether the stock market's bias, VIX, DEFCON and breakers bear on this ticker."""
    if signal.asset == "future":
        return root_of(signal.ticker) in EQUITY_INDEX_ROOTS
    return signal.asset in ("stock", "index") and signal.ticker not in NON_EQUITY_TICKERS


def is_the_market(signal: Signal) -> bool:
    """Whether it is a broad US index, or a fund or future on one, so that its trend is SPY's."""
    if signal.asset == "future":
        return follows_equities(signal)
    if signal.asset == "index":
        return (cash_index(signal.ticker) or signal.ticker) in _BROAD_INDICES
    return signal.ticker in _BROAD_FUNDS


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
