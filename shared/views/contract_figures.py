"""An option quote with the volatility and Greeks that it implies, and a chain's heading."""

from datetime import datetime

from shared.events.options import Contract
from shared.formats.numbers import show_price
from shared.formats.times import show_day, show_time_from
from shared.options.contracts import occ_symbol, settles_at
from shared.options.pricing import greeks, implied_volatility
from shared.options.underlying import Underlying

_FIGURES = ("iv", "delta", "gamma", "theta", "vega")
UNITS = "For one share, at the middle of the quote. Theta is for a day, and vega for a point."


def contract_json(contract: Contract, underlying: Underlying) -> dict[str, object]:
    figures = figures_of(contract, underlying)
    return {
        "symbol": occ_symbol(contract, underlying.ticker),
        "bid": contract.bid,
        "ask": contract.ask,
        **{name: round(figures[name], 6) if figures else None for name in _FIGURES},
        "right": contract.right,
        "strike": contract.strike,
        "expiry": contract.expiry,
        "open_interest": contract.open_interest,
        "volume": contract.volume,
        "settles_at": settles_at(contract, underlying.ticker),
        "quoted_at": underlying.at,
        "underlying_price": round(underlying.price, 4),
    }


def figures_of(contract: Contract, underlying: Underlying) -> dict[str, float]:
    """Empty if the quote implies no volatility."""
    if (iv := implied_volatility(contract, underlying)) is None:
        return {}
    return {"iv": iv, **greeks(contract, underlying, iv)._asdict()}


def chain_heading(underlying: Underlying, source: str, now: datetime) -> list[str]:
    lines = [
        f"{underlying.ticker} at {show_price(round(underlying.price, 2))}. Quotes from {source}, "
        f"as of {show_time_from(underlying.at, now)}. Interest {underlying.rate * 100:g}%."
    ]
    if underlying.dividends:
        due = underlying.dividends[0]
        lines.append(
            f"Next dividend: about ${due.amount:.2f}, going ex around {show_day(due.ex_date)}."
        )
    return lines
