"""A book of 200 legs, listed at the fake Tradier and the fake Yahoo."""

from datetime import timedelta

from tests.builders import NOW
from tests.options.binomial import tree_chain
from tests.portfolio.traders import a_fill

EXPIRY = NOW.date() + timedelta(38)


def list_book(tradier, yahoo, tickers=20):
    """The fills of verticals on that many tickers, each of which moves twice as much as SPY."""
    names = [f"X{chr(65 + n // 26)}{chr(65 + n % 26)}" for n in range(tickers)]
    contracts = tree_chain(100, NOW, [EXPIRY], range(95, 95 + 100 // tickers), 0.3, steps=30)
    fills = []
    for ticker in ("SPY", *names):
        swing = 0.005 if ticker == "SPY" else 0.01
        for bars in tradier.add(ticker, days=400).days, yahoo.add(ticker, days=400).bars:
            for n, day in enumerate(bars):
                bars[day] = (100, 102, 98, 100 * (1 + swing * (n % 2)), 1000)
        for n, each in enumerate(contracts if ticker in names else ()):
            terms = (ticker, EXPIRY, each.right, each.strike)
            yahoo.add_option(*terms, bid=each.bid, ask=each.ask)
            symbol = tradier.add_option(*terms, bid=each.bid, ask=each.ask)
            fills.append(a_fill(symbol, symbol, -1 if n % 2 else 1, each.ask, order=ticker))
    return fills
