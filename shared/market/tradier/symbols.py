"""Tradier's names for the tickers in signals. It has only US stocks, funds and a few indices."""

import re

from shared.events.alerts import Asset
from shared.market.source import NotListed
from shared.options.contracts import is_cash_settled
from shared.trading.cfds import cash_index

# Tradier estimates these from other prices, so they can differ from the index's own value.
DERIVED_INDICES = ("NDX", "RUT")
_INDICES = ("SPX", "XSP", "OEX", "DJX", "VIX", *DERIVED_INDICES)
_US_STOCK = re.compile("([A-Z]{1,6})(?:[._-]([ABC]))?")  # Other endings name an exchange.


def tradier_symbol(ticker: str, asset: Asset) -> str:
    """The symbol of its prices. Raises NotListed if Tradier has none."""
    if asset == "stock" and (found := _US_STOCK.fullmatch(ticker)):
        return "/".join(filter(None, found.groups()))
    if asset == "index" and (index := cash_index(ticker) or ticker) in _INDICES:
        return index
    raise NotListed(f"Tradier has no prices of {ticker}")


def underlying_symbol(ticker: str, asset: Asset) -> str:
    """The symbol that its options are listed under."""
    return ticker if asset == "index" and is_cash_settled(ticker) else tradier_symbol(ticker, asset)
