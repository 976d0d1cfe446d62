"""What an option's price depends on besides its volatility."""

from datetime import date, datetime
from typing import NamedTuple

from shared.events.options import Dividend


class Underlying(NamedTuple):
    """A stock, fund or index at one moment."""

    ticker: str
    price: float
    at: datetime
    rate: float  # Yearly: 0.04 is 4%.
    dividends: tuple[Dividend, ...] = ()  # Those that are past, or after the expiry, are ignored.
    # Up to each expiry, in order, the yearly yield that put-call parity shows beyond
    # those dividends: an index's, an unknown dividend, or the cost of borrowing the shares.
    yields: tuple[tuple[date, float], ...] = ()

    def moved(self, price: float, at: datetime) -> "Underlying":
        return Underlying(self.ticker, price, at, self.rate, self.dividends, self.yields)
